#include "workspace/search/skim.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"

enum { DEPTH_MAX = 32, HELPERS_MAX = 3, LOOKS_WORTH_A_HELPER = 64 };

struct skimmed {
    struct stat st;
    size_t len;
    struct skimmed_entry {
        const char *name; /* NULL unless it could be barren */
        bool is_barren;
        struct skimmed *inside;
    } entries[];
};

struct skim {
    const struct sieve *sieve;
    struct listings *listings;
    atomic_int idle; /* processors */
};

/* A directory whose entries are being looked at, by one thread or more. */
struct level {
    struct skim *skim;
    struct skimmed *found;
    int fd;
    unsigned depth;
    atomic_size_t next;
};

static size_t look_at_entries(struct level *l);

static struct skimmed *skimmed_new(const struct sieve *sieve, const struct stat *st, struct slice listing)
{
    struct listed e;
    size_t len = 0;

    for (struct slice rest = listing; listing_next(&rest, &e);)
        len++;

    struct skimmed *s = malloc(sizeof *s + len * sizeof *s->entries);
    if (!s)
        return NULL;
    s->st = *st;
    for (s->len = 0; listing_next(&listing, &e); s->len++) {
        const char *name = (const char *)e.name.ptr;
        s->entries[s->len] =
            (struct skimmed_entry){ e.type == DT_DIR && !sieve_passes(sieve, name) ? name : NULL };
    }
    return s;
}

static bool is_all_barren(const struct skimmed *s)
{
    for (size_t i = 0; i < s->len; i++)
        if (!s->entries[i].is_barren)
            return false;
    return true;
}

/* Returns how many directories it has looked at. */
static size_t look_at(struct skim *k, int parent, struct skimmed_entry *e, unsigned depth)
{
    struct slice listing;
    struct stat st;

    if (!e->name || depth == DEPTH_MAX || fstatat(parent, e->name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(st.st_mode) || !listings_peek(k->listings, &st, &listing))
        return 1;
    e->is_barren = listing.len == 0;
    if (e->is_barren)
        return 1;

    AUTO_FD fd = file_open_direct(parent, e->name, O_PATH | O_DIRECTORY);
    if (fd < 0 || !(e->inside = skimmed_new(k->sieve, &st, listing)))
        return 1;

    size_t looks = 1 + look_at_entries(&(struct level){ k, e->inside, fd, depth + 1 });
    e->is_barren = depth > 0 && is_all_barren(e->inside);
    if (e->is_barren)
        skim_free(MOVE(e->inside));
    return looks;
}

static void *help(void *level)
{
    struct level *l = level;

    (void)look_at_entries(l);
    l->skim->idle++;
    return NULL;
}

static bool find_helper(struct level *l, pthread_t *ret)
{
    if (l->skim->idle <= 0)
        return false;
    if (l->skim->idle-- > 0 && pthread_create(ret, NULL, help, l) == 0)
        return true;
    l->skim->idle++;
    return false;
}

/* Sizes are not known ahead, so a directory gets help once it has proved to be large. */
static size_t look_at_entries(struct level *l)
{
    bool is_helped = false;
    size_t looks = 0;
    pthread_t helper;

    for (size_t i; (i = l->next++) < l->found->len;) {
        if (!is_helped && looks >= LOOKS_WORTH_A_HELPER && i + 1 < l->found->len)
            is_helped = find_helper(l, &helper);
        looks += look_at(l->skim, l->fd, &l->found->entries[i], l->depth);
    }
    if (is_helped) {
        l->skim->idle++;
        (void)pthread_join(helper, NULL);
        l->skim->idle--;
    }
    return looks;
}

struct skimmed *skim(const char *root, const struct sieve *sieve, struct listings *listings)
{
    struct skimmed_entry top = { root };
    cpu_set_t ours;
    int others = sched_getaffinity(0, sizeof ours, &ours) == 0 ? CPU_COUNT(&ours) - 1 : 0;

    (void)look_at(&(struct skim){ sieve, listings, others < HELPERS_MAX ? others : HELPERS_MAX }, AT_FDCWD,
                  &top, 0);
    return top.inside;
}

void skim_free(struct skimmed *s)
{
    for (size_t i = 0; s && i < s->len; i++)
        skim_free(s->entries[i].inside);
    free(s);
}

bool skim_is_of(const struct skimmed *s, const struct stat *st)
{
    return s && s->st.st_dev == st->st_dev && s->st.st_ino == st->st_ino &&
           clock_ns_of(s->st.st_ctim) == clock_ns_of(st->st_ctim);
}

bool skim_is_barren(const struct skimmed *s, size_t entry)
{
    return s && entry < s->len && s->entries[entry].is_barren;
}

const struct skimmed *skim_inside(const struct skimmed *s, size_t entry)
{
    return s && entry < s->len ? s->entries[entry].inside : NULL;
}
