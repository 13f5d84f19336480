#include "fuzz.h"

#include <limits.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/tree.h"

bool target_run(const struct target *t, struct slice input)
{
    char key = (char)take_byte(&input);

    for (const struct part *p = t->parts; p->key; p++) {
        if (p->key != key)
            continue;

        AUTO(arena) a = arena_new();
        HOLDS(a);
        p->check(a, input);
        return true;
    }
    return false;
}

bool accepted(int status, const struct error *err)
{
    HOLDS(status >= 0 || (status == err->code && err->text[0]));
    return status >= 0;
}

bool same(struct slice x, struct slice y)
{
    return x.len == y.len && (x.len == 0 || memcmp(x.ptr, y.ptr, x.len) == 0);
}

bool within(struct slice part, struct slice whole)
{
    return part.len == 0 || (part.ptr >= whole.ptr && part.ptr + part.len <= whole.ptr + whole.len);
}

bool is_inert(struct slice text, const char *spared)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.ptr[i];
        bool is_c1 = c == 0xc2 && i + 1 < text.len && (text.ptr[i + 1] & 0xe0) == 0x80;

        if ((c < ' ' || c == 0x7f || is_c1) && !slice_has(slice_of(spared), c))
            return false;
    }
    return true;
}

struct slice exactly(struct arena *a, struct slice bytes)
{
    uint8_t *copy = arena_alloc(a, bytes.len);

    HOLDS(copy);
    if (bytes.len > 0)
        memcpy(copy, bytes.ptr, bytes.len);
    return slice_from(copy, bytes.len);
}

uint8_t take_byte(struct slice *in)
{
    uint32_t byte;

    return slice_take_uint(in, 1, &byte) ? (uint8_t)byte : 0;
}

struct slice take_until(struct arena *a, struct slice *in, uint8_t separator)
{
    struct slice field;

    return exactly(a, slice_next_field(in, separator, &field) ? field : slice_of(""));
}

const char *take_line(struct arena *a, struct slice *in)
{
    const char *text = arena_copy(a, take_until(a, in, '\n'));

    HOLDS(text);
    return text;
}

struct cutter cutter_of(struct slice text, uint8_t how)
{
    return (struct cutter){ text, how, how == 0 ? 0 : 1U << (how + 7U) % 8 };
}

bool cutter_next(struct arena *a, struct cutter *c, struct slice *ret)
{
    c->state = c->state * 1103515245 + 12345;

    size_t len = c->longest ? 1 + (c->state >> 16) % c->longest : c->rest.len;
    if (c->rest.len == 0 || !slice_take(&c->rest, len < c->rest.len ? len : c->rest.len, ret))
        return false;
    *ret = exactly(a, *ret);
    return true;
}

struct slice damaged(struct arena *a, struct slice good, struct slice edits)
{
    enum { REPLACE, INSERT, DELETE, CUT_OFF };
    uint8_t *bytes = arena_alloc(a, good.len + edits.len);
    size_t len = good.len;

    HOLDS(bytes);
    memcpy(bytes, good.ptr, len);
    for (uint32_t edit; len > 0 && slice_take_uint(&edits, 3, &edit);) {
        size_t how = edit >> 22, at = (edit >> 8 & 0x3fff) % len;

        if (how == INSERT)
            memmove(bytes + at + 1, bytes + at, len++ - at);
        if (how == DELETE)
            memmove(bytes + at, bytes + at + 1, --len - at);
        else if (how == CUT_OFF)
            len = at;
        else
            bytes[at] = (uint8_t)edit;
    }
    return exactly(a, slice_from(bytes, len));
}

static char directory[PATH_MAX];

static void remove_directory(void)
{
    struct error err;

    if (tree_remove(AT_FDCWD, fuzz_directory(), &err) < 0)
        _exit(EXIT_FAILURE);
}

const char *fuzz_directory(void)
{
    const char *parent = getenv("TMPDIR");
    char pattern[PATH_MAX];

    if (*directory)
        return directory;
    HOLDS(
        text_format(pattern, sizeof pattern, "%s/paddock-fuzz.XXXXXX", parent && *parent ? parent : "/tmp"));
    HOLDS(mkdtemp(pattern) && realpath(pattern, directory) && atexit(remove_directory) == 0);
    return directory;
}

const char *fuzz_file(struct arena *a, const char *name, struct slice bytes)
{
    const char *path = path_join(a, fuzz_directory(), name);
    struct error err;

    /* Anew, since some file systems wait for the disk when a file is emptied. */
    if (unlink(path) < 0)
        HOLDS(file_make_directories(path_parent(a, path), &err) == 0);

    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    HOLDS(fd >= 0 && fd_write_all(fd, bytes, &err) == 0);
    return path;
}
