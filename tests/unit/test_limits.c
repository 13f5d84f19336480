#include "rows.h"

#include <limits.h>

#include "policy/limits.h"

static const struct row {
    const char *name;
    enum key key;
    unsigned want; /* 0: refused */
} rows[] = {
    { "8G", KEY_MEMORY, 8 * 1024 * 1024 },
    { "1.5GiB", KEY_MEMORY, 1536 * 1024 },
    { "1024k", KEY_TMP, 1024 },
    { "unlimited", KEY_MEMORY, UINT_MAX },
    { "8", KEY_MEMORY, 0 },
    { "0G", KEY_MEMORY, 0 },
    { "1K", KEY_MEMORY, 0 },
    { "4T", KEY_MEMORY, 0 },
    { "4294967295T", KEY_MEMORY, 0 },
    { "-1G", KEY_MEMORY, 0 },
    { "G", KEY_MEMORY, 0 },
    { "1.2.3G", KEY_MEMORY, 0 },
    { "2048", KEY_PROCESSES, 2048 },
    { "2.5", KEY_PROCESSES, 0 },
    { "0", KEY_PROCESSES, 0 },
    { "2k", KEY_PROCESSES, 0 },
    { "4", KEY_CPUS, 4000 },
    { "0.05", KEY_CPUS, 50 },
    { "0.001", KEY_CPUS, 0 },
    { "", KEY_CPUS, 0 },
    { "90s", KEY_TIME, 90 },
    { "1.5h", KEY_TIME, 5400 },
    { "60", KEY_TIME, 0 },
    { "1h30m", KEY_TIME, 0 },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct entry e = { .text = row->name };
    struct error err;

    int r = policy_keys[row->key].check(NULL, &e, &err);
    assert_int_equal(r < 0 ? 0 : e.number, row->want);
    assert_int_equal(r, row->want ? 0 : -EINVAL);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
