/* paddock why [OPTIONS] read|write PATH | connect HOST:PORT | request METHOD URL [BODY]
 *
 * Outside, it plans a run and looks. Inside, it asks the supervisor of the run that it is in. */
#include "cli/cli.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/request/typed.h"
#include "proto/channel.h"
#include "run/aides/stamps.h"
#include "run/question.h"
#include "run/rules.h"

static const char usage[] =
    "why [OPTIONS] [--program NAME] read PATH | write PATH | connect HOST:PORT | request METHOD URL [BODY]";

struct asked {
    uint32_t question;
    const char *subject;
};

static int ask_about_path(struct cli *c, const char *path, bool inside, struct asked *q, struct error *err)
{
    struct resolved r;

    if (path_resolve(c->arena, path_expand(c->arena, path, c->setting.workspace.cwd, c->setting.places.home),
                     &r, err) < 0)
        return err->code;
    q->subject = r.path;
    if (inside && !r.missing)
        q->question |= QUESTION_SEEN_INSIDE;
    return 0;
}

static int ask_about_request(struct cli *c, const char *method, struct asked *q, struct error *err)
{
    const char *url = cli_next(c), *body = cli_next(c);
    struct typed_request checked;

    if (!url || strchr(url, '\n') || strchr(method, ' '))
        return error_set(err, -EINVAL, "Usage: paddock %s", usage);
    *q = (struct asked){ QUESTION_REQUEST,
                         arena_printf(c->arena, "%s %s\n%s", method, url, body ? body : "") };
    return q->subject ? typed_request_parse(c->arena, slice_of(q->subject), &checked, err) : error_nomem(err);
}

static int read_question(struct cli *c, bool inside, struct asked *q, struct error *err)
{
    const char *verb = cli_next(c), *subject = cli_next(c);

    *q = (struct asked){ QUESTION_DENIALS, "" };
    if (!verb && inside)
        return 0;
    if (subject && text_is(verb, "request"))
        return ask_about_request(c, subject, q, err);
    if (!subject || !*subject || !text_among(verb, "read write connect"))
        return error_set(err, -EINVAL, "Usage: paddock %s", usage);

    *q = (struct asked){ text_is(verb, "read")    ? QUESTION_READ
                         : text_is(verb, "write") ? QUESTION_WRITE
                                                  : QUESTION_CONNECT,
                         subject };
    return q->question == QUESTION_CONNECT ? 0 : ask_about_path(c, subject, inside, q, err);
}

static int answer_inside(struct cli *c, const struct asked *q, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = INSIDE_SOCKET };
    AUTO_FD fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct channel supervisor = { fd, PARTY_WORKLOAD, PARTY_SUPERVISOR };
    struct msg answer;

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_sys(err, "cannot reach this run's supervisor");
    if (channel_send(&supervisor, (struct msg){ MSG_QUESTION, q->question, slice_of(q->subject), -1 }, err) <
            0 ||
        channel_expect(&supervisor, MSG_ANSWER, &answer, err) < 0)
        return err->code;
    buf_add(&c->out, answer.body);
    if (!answer.number && origin_is_cited(buf_text(&c->out), LAYER_MANAGED) &&
        !strstr(buf_text(&c->out), "to allow: ")) {
        buf_add_text(&c->out,
                     "This is a paddock sandbox. Only this machine's administrator can allow that.\n");
        return 1;
    }
    if (!answer.number)
        buf_add_text(&c->out, "This is a paddock sandbox. Only the person who started it can allow more.\n");
    if (!answer.number && (q->question == QUESTION_CONNECT || q->question == QUESTION_REQUEST))
        buf_add_text(&c->out,
                     "They need not restart it: outside, `paddock allow` takes a rule or --host-port.\n");
    return !answer.number;
}

int cli_decide(struct cli *c, uint32_t question, struct slice subject, struct decision *ret,
               struct error *err)
{
    struct strings programs;
    struct plan plan = { 0 };
    struct draft *draft;

    if (rules_open(&c->setting, false, err) < 0)
        return err->code;
    stamps_use_host(&c->setting);
    if (question <= QUESTION_WRITE &&
        (setting_programs(c->arena, &programs, err) < 0 ||
         setting_plan(&c->setting, &programs, &c->options.argv, "", &draft, &plan, err) < 0 ||
         plan_finish(draft, &plan, err) < 0))
        return err->code;
    return question_decide(&plan, &c->setting.net, question, subject, ret, err);
}

static int answer_outside(struct cli *c, const struct asked *q, struct error *err)
{
    struct decision d;

    if (setting_load(&c->setting, &c->options, err) < 0 ||
        cli_decide(c, q->question, slice_of(q->subject), &d, err) < 0)
        return err->code;
    decision_explain(&d, &c->out);
    return !d.allow;
}

/* It may stand anywhere, and is no option of a run. Takes it out of c->args. */
static int take_program(struct cli *c, const char **ret, struct error *err)
{
    char **kept = c->args;
    struct program checked;

    *ret = NULL;
    for (char **word = c->args; *word; word++) {
        if (text_starts(*word, "--program="))
            *ret = *word + strlen("--program=");
        else if (!text_is(*word, "--program"))
            *kept++ = *word;
        else if (!(*ret = *++word))
            return error_set(err, -EINVAL, "--program needs a name, such as git");
    }
    *kept = NULL;
    return *ret ? program_parse(slice_of(*ret), &checked, err) : 0;
}

static int ask_for_program(struct cli *c, const char *program, struct asked *q, struct error *err)
{
    if (q->question != QUESTION_CONNECT && q->question != QUESTION_REQUEST)
        return error_set(err, -EINVAL, "--program goes with connect and request. Files are the same for all");
    q->question |= QUESTION_FOR_PROGRAM;
    q->subject = arena_printf(c->arena, "%s\n%s", program, q->subject);
    return q->subject ? 0 : error_nomem(err);
}

int command_why(struct cli *c, struct error *err)
{
    bool inside = file_exists(AT_FDCWD, INSIDE_SOCKET);
    char **before_options = c->args;
    struct net_target target;
    const char *program;
    struct asked q;

    if (take_program(c, &program, err) < 0 || cli_options(c, err) < 0)
        return err->code;
    if (inside && c->args != before_options)
        return error_set(err, -EINVAL,
                         "inside a sandbox, why answers for this run alone. Leave the options out");
    if (read_question(c, inside, &q, err) < 0 || cli_end(c, usage, err) < 0 ||
        (q.question == QUESTION_CONNECT && net_target_parse(slice_of(q.subject), &target, err) < 0))
        return err->code;
    if (program && ask_for_program(c, program, &q, err) < 0)
        return err->code;
    return inside ? answer_inside(c, &q, err) : answer_outside(c, &q, err);
}
