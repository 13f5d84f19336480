/* Takes the user's proxy out of the system's settings, as the sandbox sees them.
 *
 * Its URL there often holds the password. And a login shell or a package manager that followed it would be
 * denied: only the gateway talks to the proxy. */
#include "sandbox/draft.h"

#include <glob.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/proxy.h"

static const char settings[] = "/etc/{environment,environment.d/*,profile,profile.d/*,bash.bashrc,bashrc,"
                               "zsh/zshenv,wgetrc,apt/apt.conf,apt/apt.conf.d/*,dnf/dnf.conf,yum.conf,"
                               "sysconfig/proxy,systemd/system/*.service.d/*proxy*}";

static bool is_one_of(struct arena *a, const struct proxies *all, struct slice url)
{
    const struct proxy *p;
    struct error no_proxy;

    return proxy_parse(a, url, "", &p, &no_proxy) == 0 &&
           ((all->plain && text_is(p->shown, all->plain->shown)) ||
            (all->other && text_is(p->shown, all->other->shown)));
}

/* Only the URL goes. An empty value means "no proxy" in each of these files, and keeps a script whole. */
static void copy_without(struct arena *a, const struct proxies *all, const char *text, struct buf *out)
{
    for (const char *url; (url = strstr(text, "http://"));) {
        struct slice found = slice_from(url, strcspn(url, " \t\r\n\"'"));

        if (found.ptr[found.len - 1] == ';')
            found.len--;
        buf_add(out, slice_from(text, (size_t)(url - text) + (is_one_of(a, all, found) ? 0 : found.len)));
        text = url + found.len;
    }
    buf_add_text(out, text);
}

static int clean(struct draft *d, const struct proxies *all, const char *path, struct error *err)
{
    AUTO_BUF real = BUF_INIT(MIB);
    AUTO_BUF shown = BUF_INIT(MIB);
    struct resolved r;

    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing || draft_is_tainted(d, r.path) || !draft_shows(d, r.path) || draft_has_stand_in(d, r.path))
        return 0;
    if (file_read(AT_FDCWD, r.path, &real, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    copy_without(d->arena, all, buf_text(&real), &shown);
    if (buf_check(&shown, err) < 0)
        return err->code;
    if (shown.len == strlen(buf_text(&real)))
        return 0;
    return plan_show(d, r.path, buf_slice(&shown), "the sandbox's copy does not name the proxy", err);
}

int draft_proxy_settings(struct draft *d, struct error *err)
{
    __attribute__((cleanup(globfree))) glob_t found = { 0 };
    struct proxies all;

    /* One that cannot be used is reported where it is needed. */
    if (proxies_choose(d->request->policy, getenv, &all, err) < 0 || (!all.plain && !all.other))
        return 0;
    if (glob(settings, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
        return error_nomem(err);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (clean(d, &all, arena_copy(d->arena, slice_of(found.gl_pathv[i])), err) < 0)
            return err->code;
    return 0;
}
