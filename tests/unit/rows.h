/* rows: runs a table as cmocka tests, one for each row. A row's first member is its name. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* `check` finds its row in *state. Gives the number that failed. */
#define RUN_ROWS(rows, check)                                                                                \
    __extension__({                                                                                          \
        struct CMUnitTest tests_[COUNT(rows)];                                                               \
        for (size_t i_ = 0; i_ < COUNT(rows); i_++)                                                          \
            tests_[i_] = (struct CMUnitTest){ .name = *(const char *const *)&(rows)[i_],                     \
                                              .test_func = (check),                                          \
                                              .initial_state = (void *)&(rows)[i_] };                        \
        cmocka_run_group_tests_name(#rows, tests_, NULL, NULL);                                              \
    })

static inline void assert_mentions(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not mention \"%s\"", text, part);
}
