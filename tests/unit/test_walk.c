/* In a tree that keeps changing, a walk that recalls and skims finds what one that reads everything does. */
#include "workspace/search/walk.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/tree.h"
#include "rows.h"

enum { DIRECTORIES = 600, ROUNDS = 12, CHANGES_IN_EACH = 5 };

struct forest {
    struct arena *arena;
    struct strings directories;
    struct sieve sieve;
    uint64_t seed;
};

struct seen {
    const struct sieve *sieve;
    size_t visits, finds;
    uint64_t sum; /* of the finds' paths, in any order */
};

static size_t below(struct forest *f, size_t n)
{
    f->seed = f->seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(f->seed >> 33) % n;
}

static const char *somewhere(struct forest *f, const char *name)
{
    return path_join(f->arena, f->directories.items[below(f, f->directories.len)], name);
}

static void add_directory(struct forest *f)
{
    const char *path = somewhere(f, arena_printf(f->arena, "d%zu", f->directories.len));
    struct error err;

    if (mkdir(path, 0700) == 0)
        assert_int_equal(strings_add(f->arena, &f->directories, path, &err), 0);
}

/* Some fail, since an earlier one has moved their place. */
static bool change(struct forest *f, size_t kind)
{
    const char *from = somewhere(f, ".");

    switch (kind) {
    case 0:
        return mknod(somewhere(f, "wanted"), S_IFREG | 0600, 0) == 0;
    case 1:
        return mkdir(somewhere(f, "wanted"), 0700) == 0;
    case 2:
        return symlink("..", somewhere(f, "link")) == 0;
    case 3:
        return rename(path_parent(f->arena, from), somewhere(f, "wanted")) == 0;
    default:
        return rename(path_parent(f->arena, from), somewhere(f, "moved")) == 0;
    }
}

static int visit(void *context, struct visit *v, struct error *err)
{
    struct seen *s = context;
    uint64_t hash = 0;

    (void)err;
    v->descend = 1;
    s->visits++;
    if (v->type != DT_LNK && !sieve_passes(s->sieve, v->name))
        return 0;
    for (const char *c = v->path; *c; c++)
        hash = hash * 1099511628211U + (uint8_t)*c;
    s->finds++;
    s->sum += hash;
    return 0;
}

static struct seen search(struct forest *f, struct listings *listings)
{
    struct seen s = { &f->sieve };
    struct error err;

    assert_int_equal(
        walk(&(struct walker){ visit, NULL, &s, &f->sieve, listings }, f->directories.items[0], 0, &err), 0);
    return s;
}

/* A listing is kept only once its directory's change time lies well in the past. */
static void let_settle(void)
{
    for (int64_t until = clock_ms() + 30; clock_ms() < until;)
        (void)clock_fence();
}

static void nothing_is_missed(void **state)
{
    AUTO(arena) a = arena_new();
    struct forest f = { a, .seed = 1 };
    char root[] = "/dev/shm/paddock-walk-XXXXXX";
    struct seen whole = { 0 }, quick = { 0 };
    struct resolved place;
    struct error err;
    size_t changes = 0;

    (void)state;
    AUTO_FD probe = file_open_direct(AT_FDCWD, "/", O_PATH);
    if (probe < 0 && errno == ENOSYS) {
        print_message("# there is no openat2 here, as under an older qemu-user\n");
        arena_free(MOVE(a));
        skip();
    }
    assert_non_null(mkdtemp(root));
    assert_int_equal(path_resolve(a, root, &place, &err), 0);
    assert_int_equal(strings_add(a, &f.directories, place.path, &err), 0);
    assert_int_equal(sieve_add(a, &f.sieve, "want*", &err), 0);
    while (f.directories.len < DIRECTORIES)
        add_directory(&f);

    struct listings *listings = listings_new(a, NULL, place.path, &f.sieve);
    for (int round = 0; round < ROUNDS && quick.sum == whole.sum; round++) {
        let_settle();
        (void)search(&f, listings);
        for (size_t kind = 0; kind < CHANGES_IN_EACH; kind++)
            changes += change(&f, kind);
        quick = search(&f, listings);
        whole = search(&f, NULL);
    }
    assert_int_equal(tree_remove(AT_FDCWD, root, &err), 0);
    assert_int_equal(quick.finds, whole.finds);
    assert_int_equal(quick.sum, whole.sum);
    assert_in_range(changes, 2 * ROUNDS, ROUNDS * CHANGES_IN_EACH);
    assert_in_range(whole.finds, ROUNDS, changes);
    assert_in_range(quick.visits, 1, whole.visits / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(nothing_is_missed) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
