#include "workspace/search/scout.h"

#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "workspace/guarded.h"

enum { DEPTH_MAX = 32 };

struct scout {
    struct arena *arena;
    const char *root;
    const struct sieve *sieve;
    struct listings *own, *for_whom;
    pthread_t thread;
    atomic_bool recalled;
};

static void explore(struct scout *s, int parent, const char *name, unsigned depth)
{
    /* Another mount may be slow, and the walk may not even want it. */
    struct open_how how = { .flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                            .resolve = RESOLVE_NO_SYMLINKS | (depth > 0 ? RESOLVE_NO_XDEV : 0) };
    AUTO_FD dir = (int)syscall(SYS_openat2, parent, name, &how, sizeof how);
    AUTO_BUF names = BUF_INIT(64 * MIB);
    struct error ignored;

    if (dir < 0 || listings_read(s->own, s->sieve, dir, &names, &ignored) < 0 || depth == DEPTH_MAX)
        return;
    for (size_t end = names.len; end > 0 && !s->recalled;) {
        const char *text = buf_text(&names), *previous = memrchr(text, '\0', end - 1);
        const char *entry = previous ? previous + 1 : text;
        if (entry[0] == DT_DIR && !text_is(entry + 1, ".git") && !text_among(entry + 1, guarded_not_searched))
            explore(s, dir, entry + 1, depth + 1);
        end = (size_t)(entry - text);
    }
}

static void *set_out(void *scout)
{
    struct scout *s = scout;

    explore(s, AT_FDCWD, s->root, 0);
    return NULL;
}

struct scout *scout_start(const char *root, const struct sieve *sieve, struct listings *for_whom)
{
    struct arena *a = arena_new();
    struct scout *s = a ? arena_alloc(a, sizeof *s) : NULL;

    if (s)
        *s = (struct scout){ a, root, sieve, listings_new(a, NULL, root, sieve), for_whom };
    if (!s || !s->own || pthread_create(&s->thread, NULL, set_out, s) != 0) {
        arena_free(a);
        return NULL;
    }
    listings_draw_on(for_whom, s->own);
    return s;
}

void scout_stop(struct scout *s)
{
    if (!s)
        return;
    s->recalled = true;
    (void)pthread_join(s->thread, NULL);
    listings_draw_on(s->for_whom, NULL);
    arena_free(s->arena);
}
