#include "rows.h"

#include "base/text.h"

static void only_a_whole_word_is_among(void **state)
{
    static const char words[] = "x-api-key api-token api key";
    static const char *const among[] = { "x-api-key", "api-token", "api", "key" };
    static const char *const others[] = { "", " ", "x", "api-key", "token", "api key", "keys", "ke" };

    (void)state;
    for (size_t i = 0; i < COUNT(among); i++)
        assert_true(text_among(among[i], words));
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(text_among(others[i], words));
}

static void joining_cuts_short_as_formatting_does(void **state)
{
    char joined[10], formatted[10];

    (void)state;
    for (size_t size = 1; size <= sizeof joined; size++) {
        assert_int_equal(TEXT_JOIN(joined, size, "ab", "", "cdef", "g", ""),
                         text_format(formatted, size, "abcdefg"));
        assert_string_equal(joined, formatted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(only_a_whole_word_is_among),
                                        cmocka_unit_test(joining_cuts_short_as_formatting_does) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
