/* The files' side of config_merge. The host's file is written in place: a rename would make the kernel drop
 * its cover, in every run of the repository. */
#include "workspace/copies/copy.h"

#include "base/path.h"
#include "workspace/git/config_edit.h"
#include "workspace/git/config_merge.h"
#include "workspace/git/harmless.h"
#include "workspace/git/remotes.h"

struct repository {
    struct arena *arena;
    struct places places; /* only its state */
    const char *git_dir;
};

static bool is_workloads(const void *context, const struct git_setting *address)
{
    const struct repository *r = context;

    return remotes_is_workloads(r->arena, &r->places, r->git_dir, address);
}

static bool is_among(const struct git_setting *s, const struct gitconfig *all)
{
    for (size_t i = 0; i < all->len; i++)
        if (config_same_key(s, &all->items[i]) && config_same_value(s, &all->items[i]))
            return true;
    return false;
}

/* Also those that are held: applying one does not make it the user's choice. */
static int record_addresses(const struct repository *r, const struct config_merge *m, struct error *err)
{
    struct gitconfig copy = { 0 }, users = { 0 };

    if (gitconfig_parse(r->arena, m->copy, &copy, err) < 0 ||
        gitconfig_parse(r->arena, m->base, &users, err) < 0 ||
        gitconfig_parse(r->arena, m->host, &users, err) < 0)
        return err->code == -EINVAL ? 0 : err->code;
    for (size_t i = 0, recorded = 0; i < copy.len; i++) {
        const struct git_setting *s = &copy.items[i];
        if (!harmless_is_address(s) || is_among(s, &users))
            continue;
        if (++recorded > COPY_ENTRIES_MAX)
            return error_set(err, -E2BIG, "it has too many new remotes");
        if (remotes_record(r->arena, &r->places, r->git_dir, s, err) < 0)
            return err->code;
    }
    return 0;
}

/* A text that has not changed still borrows from what was read. */
static bool differs(struct slice text, const struct buf *was)
{
    return !slice_equal(buf_slice(was), text);
}

static int merge(const struct repository *r, const struct versions *v, bool may_write, struct error *err)
{
    AUTO_BUF base = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF copy = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF host = BUF_INIT(GITCONFIG_BYTES_MAX);

    if (tree_read(v->base.dir, v->base.name, &base, err) < 0 ||
        tree_read(v->copy.dir, v->copy.name, &copy, err) < 0 ||
        tree_read(v->host.dir, v->host.name, &host, err) < 0)
        return err->code;

    struct config_merge m = { buf_slice(&base), buf_slice(&copy), buf_slice(&host), is_workloads, r };
    if (record_addresses(r, &m, err) < 0 || config_merge(r->arena, &m, err) < 0)
        return err->code;
    if (differs(m.host, &host) && !may_write)
        return error_set(err, -EBUSY, "git has locked it");
    if ((differs(m.host, &host) && side_write(&v->host, m.host, NULL, err) < 0) ||
        (differs(m.copy, &copy) && side_write(&v->copy, m.copy, NULL, err) < 0))
        return err->code;
    return differs(m.base, &base) ? side_write(&v->base, m.base, NULL, err) : 0;
}

int copy_merge_config(const struct copies *c, const struct copy *copy, bool locked, struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    if (!S_ISREG(v.host.st.st_mode) || copy_is_removed(&v.copy.st) || side_is_base(&v.copy, &v.base))
        return 0;

    struct repository r = { a };
    if (!a || !(r.places.state = path_parent(a, path_parent(a, c->run))) ||
        !(r.git_dir = path_parent(a, copy->path)))
        return error_nomem(err);

    /* git does not wait for the lock, so it is taken only if there is something to write. */
    int result = merge(&r, &v, locked, err);
    AUTO_FD lock = result == -EBUSY
                       ? openat(v.host.dir, "config.lock", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                       : -1;
    if (lock >= 0) {
        result = merge(&r, &v, true, err);
        (void)unlinkat(v.host.dir, "config.lock", 0);
    }
    return result < 0 ? error_wrap(err, "cannot pass settings on to %s", copy->path) : 0;
}

bool copy_config_changed_harmlessly(const struct copies *c, const struct copy *copy)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF base = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF host = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_VERSIONS v;
    struct error err;

    /* A base that equals it may have followed it unjudged. */
    versions_open(c, copy, &v);
    return a && S_ISREG(v.host.st.st_mode) && tree_read(v.base.dir, v.base.name, &base, &err) == 0 &&
           tree_read(v.host.dir, v.host.name, &host, &err) == 0 && differs(buf_slice(&host), &base) &&
           config_changed_harmlessly(a, buf_slice(&base), buf_slice(&host));
}
