#include "policy/suffixes.h"

#include <stdlib.h>

#include "base/file.h"
#include "policy/host.h"

int suffixes_read(struct arena *a, const char **ret, struct error *err)
{
    const char *dirs = getenv("XDG_DATA_DIRS");
    struct slice rest = slice_of(dirs && *dirs ? dirs : "/usr/local/share:/usr/share"), dir;
    struct error absent;

    for (*ret = NULL; slice_next_field(&rest, ':', &dir);) {
        const char *path = arena_printf(a, "%.*s/publicsuffix/public_suffix_list.dat", SLICE_ARGS(dir));
        AUTO_BUF text = BUF_INIT(16 * MIB);

        if (!path)
            return error_nomem(err);
        if (!slice_skip(&dir, "/") || file_read(AT_FDCWD, path, &text, &absent) < 0 || text.len == 0)
            continue;
        *ret = arena_copy(a, buf_slice(&text));
        return *ret ? 0 : error_nomem(err);
    }
    return 0;
}

/* libpsl could not say what lies beneath a name, such as s3.amazonaws.com beneath amazonaws.com. */
struct slice suffixes_within(const char *list, const char *name)
{
    struct slice rest = slice_of(list), line, found = slice_of("");
    const char *parent = strchr(name, '.');
    char rule[HOST_NAME_BYTES];

    while (parent && slice_next_field(&rest, '\n', &line)) {
        line = slice_trim(line);

        bool excepts = slice_skip(&line, "!"), wild = slice_skip(&line, "*.");
        if (slice_has(line, '/') || !slice_to_text(line, rule, sizeof rule))
            continue;
        if (excepts && text_is(rule, name))
            return slice_of("");
        if (!excepts && (text_is(rule, name) || (wild && text_is(rule, parent + 1))))
            found = slice_of(name);
        else if (!excepts && host_is_below(rule, name) && (found.len == 0 || line.len < found.len))
            found = line;
    }
    return parent ? found : slice_of(name);
}
