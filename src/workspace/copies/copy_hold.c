/* Turns what differs between a private copy and its base into held changes, file by file. The copy stays as
 * it is, so that this can be done again after a crash. */
#include "workspace/copies/copy.h"

#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "workspace/accepted.h"
#include "workspace/git/config_merge.h"
#include "workspace/held.h"

static const char staged[] = "staged"; /* in the store: what held_add is about to move */

struct holding {
    struct arena *arena;
    struct copies *copies;
    const struct copy *copy;
    bool changed;
};

static bool can_be_held(const struct side *s)
{
    return S_ISREG(s->st.st_mode) || S_ISLNK(s->st.st_mode);
}

static struct hold hold_of(const struct copies *c, const char *path, const char *reason,
                           const struct side *before, bool has_after)
{
    return (struct hold){ path,
                          reason,
                          c->store,
                          has_after ? staged : NULL,
                          can_be_held(before) ? BEFORE_GIVEN : BEFORE_NOTHING,
                          before->dir,
                          before->name };
}

static int stage(const struct copies *c, const struct side *s, struct error *err)
{
    return tree_remove(c->store, staged, err) < 0 ? err->code
                                                  : tree_copy(s->dir, s->name, c->store, staged, err);
}

static int hold_file(const struct holding *h, const struct versions *v, const char *path, struct error *err)
{
    struct hold change = hold_of(h->copies, path, h->copy->reason, &v->base, can_be_held(&v->copy));

    if (change.after && stage(h->copies, &v->copy, err) < 0)
        return err->code;
    return held_add(h->copies->run, &change, err);
}

static int hold_entry(struct holding *h, const struct versions *v, const char *path, unsigned depth,
                      struct error *err);

static int hold_entries(struct holding *h, const struct versions *v, const char *path, unsigned depth,
                        struct error *err)
{
    /* The workload has ended, so this is no link by now. */
    if (S_ISDIR(v->copy.st.st_mode) && (v->copy.st.st_mode & S_IRWXU) != S_IRWXU &&
        fchmodat(v->copy.dir, v->copy.name, S_IRWXU, 0) < 0)
        return error_sys(err, "cannot unlock the copy of %s", path);

    AUTO_FD host = side_enter(&v->host);
    AUTO_FD base = side_enter(&v->base);
    AUTO_FD copy = side_enter(&v->copy);
    struct strings names = { 0 };
    struct versions entry;

    if ((base < 0 && S_ISDIR(v->base.st.st_mode)) || (copy < 0 && S_ISDIR(v->copy.st.st_mode)))
        return error_sys(err, "cannot open the copy of %s", path);
    if (side_list(h->arena, copy, -1, &names, err) < 0 || side_list(h->arena, base, copy, &names, err) < 0)
        return err->code;
    for (size_t i = 0; i < names.len; i++) {
        const char *inner = path_join(h->arena, path, names.items[i]);
        versions_at((int[]){ -1, base, copy }, names.items[i], &entry);
        if (!S_ISDIR(entry.copy.st.st_mode) && side_is_untouched(&entry.copy, &entry.base))
            continue;
        versions_at((int[]){ host, base, copy }, names.items[i], &entry);
        if (!inner || hold_entry(h, &entry, inner, depth + 1, err) < 0)
            return inner ? err->code : error_nomem(err);
    }
    return 0;
}

static int hold_entry(struct holding *h, const struct versions *v, const char *path, unsigned depth,
                      struct error *err)
{
    bool same = side_is_base(&v->copy, &v->base);

    h->changed |= !same || v->copy.st.st_mode != v->base.st.st_mode;
    if (depth > COPY_DEPTH_MAX || strlen(path) >= PATH_MAX) {
        const char *note = arena_printf(h->arena, "what lay too deep in %s was dropped", h->copy->path);
        return note && strings_have(&h->copies->notes, note)
                   ? 0
                   : strings_add(h->arena, &h->copies->notes, note, err);
    }
    if (!same && (can_be_held(&v->copy) || can_be_held(&v->base)) && !sides_same(&v->copy, &v->host) &&
        hold_file(h, v, path, err) < 0)
        return err->code;
    return S_ISDIR(v->copy.st.st_mode) || S_ISDIR(v->base.st.st_mode) ? hold_entries(h, v, path, depth, err)
                                                                      : 0;
}

/* git spells some settings otherwise than they were passed on. */
static bool is_only_respelt(struct arena *a, const struct versions *v)
{
    AUTO_BUF base = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF copy = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct error err;

    return v->copy.st.st_mode == v->base.st.st_mode &&
           tree_read(v->base.dir, v->base.name, &base, &err) == 0 &&
           tree_read(v->copy.dir, v->copy.name, &copy, &err) == 0 &&
           config_same(a, buf_slice(&base), buf_slice(&copy));
}

static int stage_unmasked(const struct holding *h, const struct versions *v, struct error *err)
{
    AUTO_BUF real = BUF_INIT(FIELDS_BYTES_MAX);
    AUTO_BUF masked = BUF_INIT(FIELDS_BYTES_MAX);
    AUTO_BUF edited = BUF_INIT(FIELDS_BYTES_MAX);
    AUTO_BUF result = BUF_INIT(2 * (size_t)FIELDS_BYTES_MAX);
    const char *path = h->copy->path, *lost, *note = NULL;

    if (stage(h->copies, &v->copy, err) < 0)
        return err->code;
    if (!S_ISREG(v->host.st.st_mode))
        return 0;
    if (tree_read(v->host.dir, v->host.name, &real, err) < 0 ||
        tree_read(v->base.dir, v->base.name, &masked, err) < 0 ||
        tree_read(v->copy.dir, v->copy.name, &edited, err) < 0 ||
        copy_unmask(h->arena, h->copy->format, buf_slice(&real), buf_slice(&masked), buf_slice(&edited),
                    &result, &lost, err) < 0)
        note = arena_printf(h->arena, "the held edit of %s has placeholders in place of your secrets: %s",
                            path, err->text);
    else if (side_write(&(struct side){ h->copies->store, staged, v->copy.st }, buf_slice(&result),
                        &v->copy.st, err) < 0)
        return err->code;
    else if (lost)
        note = arena_printf(h->arena,
                            "the held edit of %s changes or removes %.60s, so applying it drops that secret",
                            path, lost);
    else
        return 0;
    return strings_add(h->arena, &h->copies->notes, note, err);
}

/* If the user has edited the file since, `before` is the masked base, which makes it a conflict. */
static int hold_masked(const struct holding *h, const struct versions *v, struct error *err)
{
    bool current = copy_is_current(h->copies, h->copy, &v->host.st);
    struct hold change = hold_of(h->copies, h->copy->path, h->copy->reason, current ? &v->host : &v->base,
                                 can_be_held(&v->copy));

    change.shown_dir = h->copies->store;
    change.shown_before = v->base.name;
    change.shown_after = change.after ? v->copy.name : NULL;
    if (change.after && stage_unmasked(h, v, err) < 0)
        return err->code;
    return held_add(h->copies->run, &change, err);
}

int copy_hold(struct arena *a, struct copies *c, const struct copy *copy, bool *ret_changed,
              struct error *err)
{
    struct holding h = { a, c, copy, true };
    AUTO_VERSIONS v;
    int r = 0;

    versions_open(c, copy, &v);
    *ret_changed = true;
    if (!v.copy.st.st_mode || !v.base.st.st_mode)
        return 0; /* settled already, by a run that was killed while it tidied up */
    if (copy_is_removed(&v.copy.st))
        v.copy.st = (struct stat){ 0 };

    bool same = S_ISREG(v.copy.st.st_mode) && side_is_base(&v.copy, &v.base);
    if (same) {
        h.changed = false;
    } else if (copy->kind == COPY_MASKED) {
        r = hold_masked(&h, &v, err);
    } else if (copy->kind != COPY_CONFIG || !is_only_respelt(a, &v)) {
        h.changed = false;
        r = hold_entry(&h, &v, copy->path, 0, err);
    }
    *ret_changed = h.changed;
    if (r < 0 || v.copy.st.st_mode || !(copy->kind == COPY_CONFIG || text_is(v.host.name, ".git")))
        return r;
    return strings_add(
        a, &c->notes,
        arena_printf(a, "%s was removed inside. It and the directories above it stay until that is applied",
                     copy->path),
        err);
}

int copy_take_back(const struct copies *c, const struct copy *copy, struct error *err)
{
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    if (!S_ISREG(v.host.st.st_mode) || !S_ISREG(v.base.st.st_mode))
        return error_set(err, -EINVAL, "cannot put back %s: it was not a file", copy->path);

    /* It is moved, so that a descriptor that is still open leads only to the held change. */
    struct hold change = hold_of(c, copy->path, copy->reason, &v.base, true);
    change.after_dir = v.host.dir;
    change.after = v.host.name;
    if (stage(c, &v.base, err) < 0 || held_add(c->run, &change, err) < 0)
        return err->code;

    int r = tree_move(c->store, staged, v.host.dir, v.host.name, err);
    return r == -EEXIST ? 0 : r;
}

static int accept_entry(struct arena *a, const struct copy *copy, const struct places *p,
                        const struct side *base, const char *path, struct error *err)
{
    AUTO_FD dir = side_enter(base);
    struct strings names = { 0 };
    struct versions entry;

    if (!path)
        return error_nomem(err);
    if (strings_have(&copy->veiled, path))
        return 0;
    if (can_be_held(base))
        return accepted_record(a, p, path, base->dir, base->name, err);
    if (side_list(a, dir, -1, &names, err) < 0)
        return err->code;
    for (size_t i = 0; i < names.len; i++) {
        versions_at((int[]){ -1, dir, -1 }, names.items[i], &entry);
        if (accept_entry(a, copy, p, &entry.base, path_join(a, path, names.items[i]), err) < 0)
            return err->code;
    }
    return 0;
}

int copy_accept_base(const struct copies *c, const struct copy *copy, const struct places *p,
                     struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_VERSIONS v;

    versions_open(c, copy, &v);
    if (!a)
        return error_nomem(err);
    return copy->kind == COPY_MASKED ? 0 : accept_entry(a, copy, p, &v.base, copy->path, err);
}
