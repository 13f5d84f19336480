/* paddock allow|deny [RUN] RULE | --host-port PORT | --publish PORT */
#include "cli/cli.h"

#include "run/control/client.h"

static int steer(struct cli *c, bool deny, struct error *err)
{
    const char *verb = deny ? "deny" : "allow", *words[2] = { NULL }, *subject = NULL;
    enum steer what = deny ? STEER_DENY : STEER_ALLOW;
    AUTO_BUF remark = BUF_INIT(MSG_BODY_MAX);
    struct run_info run;
    size_t n = 0;

    while (*c->args) {
        bool host_port = text_is(*c->args, "--host-port");
        if (!subject && c->args[1] && (cli_take(c, "--host-port") || cli_take(c, "--publish"))) {
            what = host_port ? (deny ? STEER_NO_HOST_PORT : STEER_HOST_PORT)
                             : (deny ? STEER_NO_PUBLISH : STEER_PUBLISH);
            subject = cli_next(c);
        } else if (n < COUNT(words) && **c->args != '-') {
            words[n++] = cli_next(c);
        } else {
            break;
        }
    }
    if (!subject && n > 0)
        subject = words[--n];
    if (*c->args || !subject || n > 1)
        return error_set(err, -EINVAL,
                         "Usage: paddock %s [RUN] RULE | --host-port PORT | --publish PORT. Quote "
                         "a rule in the long form",
                         verb);
    if (cli_need_outside(verb, err) < 0 ||
        runs_find_alive(c->arena, &c->setting.places, n > 0 ? words[0] : NULL, c->setting.workspace.root,
                        &run, err) < 0)
        return err->code;

    /* Any run's name is also a valid host name. */
    if (n == 0 && what <= STEER_DENY && (text_is(subject, run.name) || text_is(subject, run.id)))
        return error_set(err, -EINVAL, "\"%s\" is the run. Add the rule: paddock %s %s HOST", subject, verb,
                         subject);
    if (client_steer(&run, what, subject, &remark, err) < 0)
        return err->code;
    if (remark.len > 0)
        say("%s", buf_text(&remark));
    return 0;
}

int command_allow(struct cli *c, struct error *err)
{
    return steer(c, false, err);
}

int command_deny(struct cli *c, struct error *err)
{
    return steer(c, true, err);
}
