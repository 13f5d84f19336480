/* paddock as libpaddock starts it. The order holds options of `run`, and goes the way that those do. */
#include "cli/cli.h"

#include "base/file.h"
#include "proto/owner.h"
#include "run/owner/owner.h"

/* The file stays open for as long as we live, since the policy may be loaded more than once. */
static int policy_text_option(struct arena *a, struct slice text, char **ret, struct error *err)
{
    int fd;

    if (file_in_memory(text, &fd, err) < 0)
        return err->code;
    *ret = arena_printf(a, "--policy=/dev/fd/%d", fd);
    return 0;
}

static int read_order(struct cli *c, struct slice order, struct error *err)
{
    LIST(char *) words = { 0 };

    for (char **word; (word = LIST_PUSH(c->arena, &words));) {
        struct slice text;
        uint32_t item;

        c->args = words.items;
        if (order.len == 0)
            return 0;
        if (!slice_take_uint(&order, 1, &item) || !slice_take_counted(&order, 4, &text))
            return error_set(err, -EBADMSG, "the library's order is malformed");
        if (item == ORDER_OPTION)
            *word = arena_copy(c->arena, text);
        else if (policy_text_option(c->arena, text, word, err) < 0)
            return err->code;
        if (!*word)
            break;
    }
    return error_nomem(err);
}

/* One word at a time, so that an option without its value cannot swallow the next. */
static int take_options(struct cli *c, struct error *err)
{
    static char *one[2];

    for (char **word = c->args; *word; word++) {
        one[0] = *word;
        c->args = one;
        if (cli_option(c, err) < 0)
            return err->code;
    }
    return cli_options(c, err);
}

static int take_order(struct cli *c, struct owner *o, uint32_t *ret_purpose, struct error *err)
{
    AUTO_BUF order = BUF_INIT(ORDER_BYTES_MAX);
    const char *version = cli_next(c);
    uint64_t number;
    struct msg m;

    if (!version || !slice_to_u64(slice_of(version), &number) || number != OWNER_VERSION)
        return error_set(err, -EPROTO,
                         "libpaddock and paddock are of different versions. After an upgrade, restart the "
                         "program that uses the library");
    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(err, -EPERM, "this is inside a sandbox already, and sandboxes do not nest");
    if (channel_expect(&o->line, MSG_ORDER, &m, err) < 0)
        return err->code;

    AUTO_FD file = m.fd;
    *ret_purpose = m.number;
    o->asks = c->options.attended = m.number & PURPOSE_ASK;
    if (fd_read_all(file, &order, err) < 0 || setting_find(c->arena, &c->setting, err) < 0 ||
        shim_leave_path(c, err) < 0 || read_order(c, buf_slice(&order), err) < 0)
        return err->code;
    return take_options(c, err);
}

static int decide(struct cli *c, const struct msg *m, struct error *err)
{
    struct slice subject;
    struct decision d;

    if (owner_subject(c->arena, &c->setting, m, &subject, err) < 0 ||
        cli_decide(c, m->number, subject, &d, err) < 0)
        return err->code;
    return feed_send_decision(m->fd, &d, err);
}

/* Loads the policy, and answers one question if there is one. */
static int consult(struct cli *c, struct owner *o, struct error *err)
{
    struct msg m;

    if (setting_load(&c->setting, &c->options, err) < 0 || channel_say(&o->line, MSG_DONE, 0, err) < 0 ||
        channel_expect(&o->line, MSG_DECIDE, &m, err) < 0)
        return err->code;

    AUTO_FD socket = m.fd;
    if (decide(c, &m, err) < 0)
        owner_refuse(socket, err);
    return 0;
}

int command_owned(struct cli *c, struct error *err)
{
    static struct owner owner;
    uint32_t purpose = 0;

    if (owner_adopt(&owner, err) < 0)
        return err->code;
    if (take_order(c, &owner, &purpose, err) < 0 ||
        ((purpose & PURPOSE_CONSULT) && consult(c, &owner, err) < 0))
        channel_send_failure(&owner.line, err);
    else if (!(purpose & PURPOSE_CONSULT))
        owner_run(&owner, &c->setting, &c->options);
    return 0;
}
