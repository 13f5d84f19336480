#include "rows.h"

#include "workspace/copies/copies.h"

/* A list that is cut short gives the copies that it has whole. */
static void every_format_reads_back(void **state)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF list = BUF_INIT(MIB);
    struct copies written = { 0 }, read = { 0 };
    struct error err;

    (void)state;
    for (enum fields_format f = 0; f <= FIELDS_TOML; f++)
        *LIST_PUSH(a, &written.all) = (struct copy){ "/w/file", "masked", NULL, COPY_MASKED, f };
    copies_encode(&written, &list);
    for (size_t len = 0; len <= list.len; len++) {
        read = (struct copies){ 0 };
        assert_int_equal(copies_decode(a, slice_from(list.data, len), &read, &err), 0);
        for (size_t i = 0; i < read.all.len; i++) {
            assert_int_equal(read.all.items[i].format, i);
            assert_string_equal(read.all.items[i].reason, "masked");
        }
    }
    assert_int_equal(read.all.len, written.all.len);
    assert_int_equal(copies_decode(a, slice_of("paddock-copies 2\n"), &read, &err), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_format_reads_back) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
