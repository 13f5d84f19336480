#include "rows.h"

#include "base/buf.h"
#include "proto/line_diff.h"

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

static void make_text(uint32_t *seed, size_t lines, unsigned kinds, struct buf *out)
{
    while (lines-- > 0)
        buf_printf(out, "%u\n", next_random(seed) % kinds);
}

static bool equal(const struct line *a, const struct line *b)
{
    return a->text.len == b->text.len && memcmp(a->text.ptr, b->text.ptr, a->text.len) == 0;
}

/* Returns how many lines are common, having checked that they are. */
static size_t check_common(const struct lines *old, const struct lines *new)
{
    for (size_t i = 0, j = 0, common = 0;; i++, j++, common++) {
        while (i < old->len && old->items[i].changed)
            i++;
        while (j < new->len &&new->items[j].changed)
            j++;
        assert_int_equal(i == old->len, j == new->len);
        if (i == old->len)
            return common;
        assert_true(equal(&old->items[i], &new->items[j]));
    }
}

enum { SHORT = 24 };

static size_t longest_common(const struct lines *old, const struct lines *new)
{
    size_t best[SHORT + 1][SHORT + 1] = { { 0 } };

    for (size_t i = 0; i < old->len; i++)
        for (size_t j = 0; j < new->len; j++)
            best[i + 1][j + 1] = equal(&old->items[i], &new->items[j]) ? best[i][j] + 1
                                 : best[i][j + 1] > best[i + 1][j]     ? best[i][j + 1]
                                                                       : best[i + 1][j];
    return best[old->len][new->len];
}

static void compare(uint32_t seed, size_t n, size_t m, unsigned kinds)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF old_text = BUF_INIT(MIB);
    AUTO_BUF new_text = BUF_INIT(MIB);
    struct lines old, new;
    struct error err;

    make_text(&seed, n, kinds, &old_text);
    make_text(&seed, m, kinds, &new_text);
    assert_int_equal(line_diff(a, buf_slice(&old_text), buf_slice(&new_text), &old, &new, &err), 0);
    assert_int_equal(old.len, n);
    assert_int_equal(new.len, m);

    size_t common = check_common(&old, &new);
    if (n <= SHORT && m <= SHORT)
        assert_int_equal(common, longest_common(&old, &new));
    else
        assert_true(common > 0);
}

static void short_texts_get_a_shortest_answer(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 20000; seed++)
        compare(seed, seed % (SHORT + 1), seed / (SHORT + 1) % (SHORT + 1), 2 + seed % 7);
}

static void texts_past_the_bound_get_a_right_answer(void **state)
{
    (void)state;
    compare(1, 9000, 7000, 200);
}

static void a_missing_newline_is_a_change(void **state)
{
    AUTO(arena) a = arena_new();
    struct lines old, new;
    struct error err;

    (void)state;
    assert_int_equal(line_diff(a, slice_of("a\nb\n"), slice_of("a\nb"), &old, &new, &err), 0);
    assert_int_equal(check_common(&old, &new), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_texts_get_a_shortest_answer),
        cmocka_unit_test(texts_past_the_bound_get_a_right_answer),
        cmocka_unit_test(a_missing_newline_is_a_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
