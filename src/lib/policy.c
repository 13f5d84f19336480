/* A policy, until the supervisor loads it, is only an order: options and texts, none of them read here. */
#include "lib/private.h"

struct paddock_policy *paddock_policy_new(void)
{
    AUTO(arena) a = arena_new();
    struct paddock_policy *p = a ? arena_alloc(a, sizeof *p) : NULL;

    if (p)
        *p = (struct paddock_policy){ MOVE(a), .order = BUF_INIT(ORDER_BYTES_MAX) };
    return p;
}

void paddock_policy_free(struct paddock_policy *p)
{
    if (!p)
        return;
    buf_free(&p->order);
    arena_free(p->arena);
}

void paddock_policy_set_directory(struct paddock_policy *p, const char *path)
{
    if (p)
        p->directory = keep_text(p->arena, &p->failure, "the directory", path);
}

static void add_item(struct paddock_policy *p, enum order_item item, const char *text)
{
    if (!text) {
        stick(&p->failure, -ENOMEM, "out of memory");
        return;
    }
    buf_add_uint(&p->order, 1, item);
    buf_add_counted(&p->order, 4, slice_of(text));
}

void paddock_policy_add_option(struct paddock_policy *p, const char *name, const char *value)
{
    if (p && (!name || !ascii_is_alpha(*name) || strchr(name, '=')))
        stick(&p->failure, -EINVAL, "\"%.80s\" is no option's name. Write it without dashes, as in \"allow\"",
              name ? name : "");
    else if (p)
        add_item(p, ORDER_OPTION,
                 arena_printf(p->arena, "--%s%s%s", name, value ? "=" : "", value ? value : ""));
}

void paddock_policy_add_text(struct paddock_policy *p, const char *text)
{
    if (p)
        add_item(p, ORDER_POLICY_TEXT, keep_text(p->arena, &p->failure, "the policy's text", text));
}

void paddock_policy_set_asking(struct paddock_policy *p, int asking)
{
    if (p)
        p->asks = asking != 0;
}

void paddock_policy_set_environment(struct paddock_policy *p, const char *const *variables)
{
    size_t n = 0;

    if (!p)
        return;
    while (variables && variables[n])
        n++;
    p->environment = arena_alloc(p->arena, (n + 1) * sizeof *p->environment);
    if (!p->environment)
        stick(&p->failure, -ENOMEM, "out of memory");
    for (size_t i = 0; p->environment && i < n; i++)
        p->environment[i] = keep_text(p->arena, &p->failure, "a variable", variables[i]);
}

void paddock_policy_set_supervisor(struct paddock_policy *p, const char *path)
{
    if (p && path && *path != '/')
        stick(&p->failure, -EINVAL, "the supervisor's path, %s, is not absolute", path);
    else if (p)
        p->supervisor = keep_text(p->arena, &p->failure, "the supervisor's path", path);
}

int paddock_policy_check(const struct paddock_policy *p, struct paddock_error *out)
{
    AUTO(paddock_sandbox) s = NULL;
    struct error err;

    return report(launch(p, PURPOSE_CONSULT, &s, &err), &err, out);
}

int paddock_policy_decide(const struct paddock_policy *p, enum paddock_action action, const char *subject,
                          struct paddock_event **ret, struct paddock_error *out)
{
    AUTO(paddock_sandbox) s = NULL;
    struct error err;

    *ret = NULL;
    if (launch(p, PURPOSE_CONSULT, &s, &err) < 0)
        return report(err.code, &err, out);
    return paddock_decide(s, action, subject, ret, out);
}
