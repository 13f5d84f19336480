#include "workspace/copies/copies.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/copies/copy.h"

static const char store_name[] = "copies", list_name[] = "copies.list";

int copies_open(const char *run, const char *spare, struct copies *ret, struct error *err)
{
    AUTO_FD dir = open(run, O_PATH | O_CLOEXEC);

    *ret = (struct copies){ run, -1 };
    if (dir < 0 || (renameat(AT_FDCWD, spare, dir, store_name) < 0 && mkdirat(dir, store_name, 0700) < 0) ||
        (ret->store = file_open_direct(dir, store_name, O_PATH | O_DIRECTORY)) < 0)
        return error_sys(err, "cannot keep private copies in %s", run);
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strncmp(*(const char *const *)a, *(const char *const *)b, strcspn(*(const char *const *)a, "."));
}

/* What an earlier run copied, and this one does not. */
static int drop_strays(const struct copies *c, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct strings wanted = { 0 }, found = { 0 };

    for (size_t i = 0; a && i < c->all.len; i++)
        if (strings_add(a, &wanted, c->all.items[i].name, err) < 0)
            return err->code;
    if (!a || side_list(a, c->store, -1, &found, err) < 0)
        return a ? err->code : error_nomem(err);
    if (wanted.len > 0)
        qsort((void *)wanted.items, wanted.len, sizeof *wanted.items, compare_names);
    for (size_t i = 0; i < found.len; i++)
        if ((wanted.len == 0 || !bsearch((const void *)&found.items[i], (const void *)wanted.items,
                                         wanted.len, sizeof *wanted.items, compare_names)) &&
            tree_remove(c->store, found.items[i], err) < 0)
            return err->code;
    return 0;
}

int copies_commit(struct copies *c, struct error *err)
{
    AUTO_BUF list = BUF_INIT(64 * MIB);

    copies_encode(c, &list);
    if (buf_check(&list, err) < 0 || (!c->in_use && drop_strays(c, err) < 0))
        return err->code;

    /* The list only grows, so what a crash leaves of it is good as far as it goes. */
    AUTO_FD run = open(c->run, O_PATH | O_CLOEXEC);
    AUTO_FD fd = run < 0 ? -1 : openat(run, list_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot list the private copies in %s", c->run);
    c->in_use = true;
    return fd_write_all(fd, buf_slice(&list), err);
}

static int settle_one(struct arena *a, struct copies *c, const struct copy *copy, bool *ret_changed,
                      struct error *err)
{
    /* If that fails, the harmless settings are held with the rest. */
    if (copy->kind == COPY_CONFIG && copy_merge_config(c, copy, false, err) == -ENOMEM)
        return err->code;
    return copy_hold(a, c, copy, ret_changed, err);
}

static bool leave_spare(struct arena *a, const struct copies *c, int run, const struct strings *changed,
                        const char *spare)
{
    struct error err;

    for (size_t i = 0; i < changed->len; i++) {
        const char *base = arena_printf(a, "%s.base", changed->items[i]);
        if (!base || tree_remove(c->store, changed->items[i], &err) < 0 ||
            tree_remove(c->store, base, &err) < 0)
            return false;
    }
    if (renameat(run, store_name, AT_FDCWD, spare) == 0)
        return true;

    const char *parent = errno == ENOENT ? path_parent(a, spare) : NULL;
    return parent && file_make_directories(parent, &err) == 0 &&
           renameat(run, store_name, AT_FDCWD, spare) == 0;
}

int copies_close(struct arena *a, struct copies *c, const char *spare, struct error *err)
{
    unsigned shortages = shortage_count();
    AUTO_FD run = open(c->run, O_PATH | O_CLOEXEC);
    struct strings changed = { 0 };
    int r = run < 0 ? error_sys(err, "cannot open %s", c->run) : 0;

    for (size_t i = 0; r == 0 && c->in_use && i < c->all.len; i++) {
        bool is_changed = true;
        r = settle_one(a, c, &c->all.items[i], &is_changed, err);
        if (r == 0 && is_changed)
            r = strings_add(a, &changed, c->all.items[i].name, err);
    }
    if (r == 0 && shortage_check(shortages, err) < 0)
        r = error_wrap(err, "cannot look for changes to guarded files");
    if (r == 0 && unlinkat(run, list_name, 0) < 0 && errno != ENOENT)
        r = error_sys(err, "cannot remove %s/%s", c->run, list_name);
    if (r == 0 && !(spare && c->in_use && leave_spare(a, c, run, &changed, spare)))
        r = tree_remove(run, store_name, err);
    fd_close(&c->store);
    return r;
}

static int read_list(struct arena *a, int run, struct copies *c, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(64 * MIB);

    if (file_read(run, list_name, &bytes, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;
    if (copies_decode(a, buf_slice(&bytes), c, err) < 0)
        return error_wrap(err, "%s/%s", c->run, list_name);
    c->in_use = true;
    return 0;
}

int copies_settle(struct arena *a, const char *run, struct strings *notes, struct error *err)
{
    AUTO_FD dir = open(run, O_PATH | O_CLOEXEC);
    AUTO_FD store = dir < 0 ? -1 : file_open_direct(dir, store_name, O_PATH | O_DIRECTORY);
    struct copies c = { run, .notes = notes ? *notes : (struct strings){ 0 } };

    if (store < 0)
        return errno == ENOENT ? 0 : error_sys(err, "cannot open the private copies in %s", run);
    if (read_list(a, dir, &c, err) < 0)
        return err->code;
    c.store = fd_move(&store);

    int r = copies_close(a, &c, NULL, err);
    if (notes)
        *notes = c.notes;
    return r;
}
