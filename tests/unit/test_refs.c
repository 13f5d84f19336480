#include "rows.h"
#include "workspace/git/refs.h"

#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static const struct row {
    const char *name;
    struct slice text;
    const char *settled, *head;
} rows[] = {
    { "as git packs them",
      SLICE_INIT("# pack-refs with: peeled\n" B " refs/tags/v\n^" A "\n" A " refs/heads/m\n"),
      A " refs/heads/m\n" B " refs/tags/v\n", "" },
    { "the later one wins", SLICE_INIT(A " HEAD\n" B " HEAD"), B " HEAD\n", B },
    { "a symbolic one", SLICE_INIT("ref: refs/a HEAD\n" A " refs/a\n"), "ref: refs/a HEAD\n" A " refs/a\n",
      A },
    { "a loop leads nowhere", SLICE_INIT("ref: refs/a HEAD\nref: refs/a refs/a\n"),
      "ref: refs/a HEAD\nref: refs/a refs/a\n", "" },
    { "names that leave refs/", SLICE_INIT(A " refs/../config\n" A " config\n" A " /refs/a\n" A " refs//a\n"),
      "", "" },
    { "names that git refuses",
      SLICE_INIT(A " refs/a.lock\n" A " refs/a.lock/b\n" A " refs/.a\n" A " refs/a/\n" A " refs/a.\n" A
                   " refs/a@{1}\n" A " refs/a^\n" A " refs/\033\n" A " refs/a\0b\n" A " refs/a b\n"),
      "", "" },
    { "values that are none",
      SLICE_INIT("aaa refs/a\n" A "a refs/a\n--all refs/a\nref: ../x refs/a\n refs/a\n"), "", "" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(MIB);
    struct refs refs = { 0 };
    struct error err;

    for (size_t cut = 0; cut <= row->text.len; cut++) {
        refs = (struct refs){ 0 };
        assert_int_equal(refs_parse(a, slice_from(row->text.ptr, cut), &refs, &err), 0);
    }
    refs_settle(&refs);
    refs_format(&refs, &out);
    assert_string_equal(buf_text(&out), row->settled);
    assert_string_equal(refs_resolve(&refs, "HEAD"), row->head);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
