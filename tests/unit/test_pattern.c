#include "policy/pattern.h"
#include "rows.h"

#define STARS "**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/"
#define DEEP "/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a"

static const struct row {
    const char *name, *pattern, *path;
    bool is_directory, matches, reaches_into;
} rows[] = {
    { "a name, at the top", "key", "/w/key", false, true, true },
    { "a name, at any depth", "key", "/w/a/b/key", false, true, true },
    { "not part of a name", "key", "/w/keys", false, false, true },
    { "not outside the base", "key", "/work/key", false, false, false },
    { "not the base itself", "w", "/w", true, false, true },
    { "above the base", "key", "/", true, false, true },
    { "a star takes in a leading dot", "*.pem", "/w/.pem", false, true, true },
    { "a star stops at a slash", "a/*.pem", "/w/a/b/c.pem", false, false, false },
    { "a slash anchors", "a/key", "/w/b/a/key", false, false, false },
    { "a leading slash anchors", "/key", "/w/a/key", false, false, false },
    { "so does a dot", "./key", "/w/key", false, true, false },
    { "a final slash wants a directory", "key/", "/w/key", false, false, true },
    { "and does not anchor", "key/", "/w/a/key", true, true, true },
    { "two stars match no directory", "a/**/key", "/w/a/key", false, true, true },
    { "or several", "a/**/key", "/w/a/b/c/key", false, true, true },
    { "at the end, what is inside", "a/**", "/w/a/b", false, true, true },
    { "but not the directory", "a/**", "/w/a", true, false, true },
    { "a class", "key[0-9]", "/w/key7", false, true, true },
    { "a negated class", "key[!0-9]", "/w/key7", false, false, true },
    { "a class also matches its spelling", "[id].tsx", "/w/[id].tsx", false, true, true },
    { "an escaped star", "a\\*", "/w/ab", false, false, true },
    { "an escaped bang", "\\!a", "/w/!a", false, true, true },
    { "the home", "~/.ssh", "/h/.ssh", true, true, false },
    { "many stars do not explode", STARS STARS "b", "/w" DEEP DEEP "/c/c", false, false, true },
    { "and still match", STARS STARS "b", "/w" DEEP DEEP "/b", false, true, true },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    struct pattern p;
    struct error err;

    assert_int_equal(pattern_check(row->pattern, &err), 0);
    assert_int_equal(pattern_compile(a, row->pattern, "/w", "/h", &p, &err), 0);
    assert_int_equal(pattern_matches(&p, row->path, row->is_directory), row->matches);
    assert_int_equal(pattern_reaches_into(&p, row->path), row->reaches_into);
}

static const struct refusal {
    const char *name, *pattern, *mentions;
} refusals[] = {
    { "a bare bang", "!", "names nothing" },
    { "a bare slash", "/", "names nothing" },
    { "braces", "*.{pem,key}", "one pattern for each" },
    { "a parent after a wildcard", "*/../key", "cannot follow" },
    { "too many components", "a" DEEP DEEP, "components" },
};

static void check_refusal(void **state)
{
    const struct refusal *row = *state;
    struct error err;

    assert_int_equal(pattern_check(row->pattern, &err), -EINVAL);
    assert_mentions(err.text, row->mentions);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(refusals, check_refusal);
}
