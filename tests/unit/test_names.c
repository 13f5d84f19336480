#include "base/text.h"
#include "gateway/names.h"
#include "rows.h"

static const char *nth_name(size_t n)
{
    static char name[32];

    text_format(name, sizeof name, "host%zu.test", n);
    return name;
}

static void a_full_table_refuses_new_names_and_keeps_the_old(void **state)
{
    static struct addr given[NAMES_MAX];
    AUTO(arena) a = arena_new();
    struct names names = { .arena = a };
    struct addr again;
    struct error err;

    (void)state;
    for (size_t i = 0; i < NAMES_MAX; i++)
        assert_int_equal(names_assign(&names, nth_name(i), &given[i], &err), 0);
    assert_int_equal(names_assign(&names, "one.more", &again, &err), -ENOSPC);
    for (size_t i = 0; i < NAMES_MAX; i++) {
        assert_string_equal(names_find(&names, &given[i]), nth_name(i));
        assert_int_equal(names_assign(&names, nth_name(i), &again, &err), 0);
        assert_true(addr_equal(&again, &given[i]));
    }
}

static const char *const unassigned[] = { "198.18.0.1", "198.18.1.0", "198.18.1.2", "198.18.1.255",
                                          "198.19.1.1", "198.20.1.1", "10.18.1.1",  "c612:101::" };

static void check_unassigned(void **state)
{
    AUTO(arena) a = arena_new();
    struct names names = { .arena = a };
    struct addr address;
    struct error err;

    assert_int_equal(names_assign(&names, "first.test", &address, &err), 0);
    assert_true(addr_parse(slice_of(*(const char *const *)*state), &address));
    assert_null(names_find(&names, &address));
}

int main(void)
{
    const struct CMUnitTest others[] = { cmocka_unit_test(a_full_table_refuses_new_names_and_keeps_the_old) };

    return RUN_ROWS(unassigned, check_unassigned) + cmocka_run_group_tests(others, NULL, NULL);
}
