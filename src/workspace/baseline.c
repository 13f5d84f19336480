#include "workspace/baseline.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "workspace/changes.h"

#define HEADER "paddock-baseline 1\n"
#define BYTES_MAX (1024 * MIB)

int baseline_load(struct arena *a, const struct layer *l, struct baseline *ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    const char *file = path_join(a, l->dir, "baseline");
    struct slice field;
    uint64_t time;

    if (!file || !ret)
        return error_nomem(err);
    *ret = (struct baseline){ clock_ns_of(l->began) };
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;

    struct slice rest = buf_slice(&text);
    if (!slice_skip(&rest, HEADER) || !slice_cut(&rest, '\n', &field) || !slice_to_u64(field, &time))
        return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);
    ret->time = (int64_t)time;
    while (slice_cut(&rest, 0, &field))
        if (strings_add(a, &ret->contested, arena_copy(a, field), err) < 0)
            return err->code;
    return 0;
}

static int by_path(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

static bool is_among(struct strings sorted, const char *path)
{
    return sorted.len > 0 && bsearch(&path, sorted.items, sorted.len, sizeof *sorted.items, by_path);
}

bool baseline_contests(const struct baseline *b, const char *path)
{
    return is_among(b->contested, path);
}

static int save(const struct changes *c, const struct layer *l, int64_t time, struct strings ours,
                struct error *err)
{
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    AUTO_FD dir = open(l->dir, O_PATH | O_CLOEXEC);

    if (dir < 0)
        return error_sys(err, "cannot open %s", l->dir);
    buf_printf(&text, HEADER "%jd\n", (intmax_t)time);
    for (const struct change *x = c->all.items; x && x < c->all.items + c->all.len; x++)
        if (x->layer == l && (x->host_changed || x->host_may_have_removed) && !is_among(ours, x->path) &&
            !(x->moved_with && is_among(ours, x->moved_with)))
            buf_add(&text, slice_from(x->path, strlen(x->path) + 1));
    return buf_check(&text, err) < 0 ? err->code : file_replace(dir, "baseline", buf_slice(&text), err);
}

int baseline_advance(struct arena *a, const char *run, struct strings ours, struct error *err)
{
    AUTO_CHANGES c = { 0 };
    int64_t time = clock_fence();

    if (changes_load(a, run, &c, err) < 0)
        return err->code;
    for (size_t i = 0; i < c.layers.len; i++)
        if (!c.layers.items[i].lower && save(&c, &c.layers.items[i], time, ours, err) < 0)
            return err->code;
    return 0;
}
