/* Tells the gateway, and only the gateway, about the user's proxy. */
#include "run/state.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include "base/path.h"
#include "policy/proxy.h"

static bool is_readable_inside(const struct plan *p, const char *path)
{
    const struct mount *m = plan_mount_at(p, path);

    for (size_t i = 0; i < p->covers.len; i++)
        if (p->covers.items[i].kind == COVER_HIDE && path_within(path, p->covers.items[i].path))
            return false;
    return m && m->kind == MOUNT_HOST;
}

static int check_password_stays_outside(const struct run *r, const struct entry *e, struct error *err)
{
    struct resolved file;

    if (!proxy_entry_has_password(e) || !e->origin.file)
        return 0;
    if (path_resolve(r->setting->arena, e->origin.file, &file, err) < 0)
        return err->code;
    if (file.missing || !is_readable_inside(&r->plan, file.path))
        return 0;
    return error_set(
        err, -EPERM,
        "%s:%u: the proxy's password is in a file that the command can read. Name the proxy without "
        "it here, and with it in HTTPS_PROXY",
        e->origin.file, e->origin.line);
}

int run_proxy_announce(struct run *r, struct error *err)
{
    const struct policy *policy = &r->setting->policy;
    AUTO_BUF bytes = BUF_INIT(PROXIES_BYTES_MAX);
    struct proxies proxies;

    for (size_t i = 0; i < policy->keys[KEY_PROXY].len; i++)
        if (check_password_stays_outside(r, &policy->keys[KEY_PROXY].items[i], err) < 0)
            return err->code;
    if (r->setting->net.preset == NET_NONE)
        return 0;
    if (proxies_choose(policy, getenv, &proxies, err) < 0)
        return err->code;
    if (!proxies.plain && !proxies.other)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot keep the proxy's password out of core dumps");
    proxies_encode(&proxies, &bytes);
    if (buf_check(&bytes, err) < 0)
        return err->code;

    /* If the gateway has failed already, its reason is waiting to be read. */
    int sent = channel_send_file(&r->gateway.channel, MSG_PROXIES, buf_slice(&bytes), err);
    return sent == -EPIPE ? 0 : sent;
}
