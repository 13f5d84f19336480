#include "rows.h"

#include "run/console/asking.h"

static unsigned heard[ANSWER_ALWAYS + 1], changes;
static const char *last_reason;

static void answered(void *owner, uint64_t cookie, enum answer answer, const char *reason)
{
    (void)owner;
    heard[answer] += (unsigned)cookie;
    last_reason = reason;
}

static void changed(void *owner)
{
    (void)owner;
    changes++;
}

static struct asking fresh(void)
{
    memset(heard, 0, sizeof heard);
    changes = 0;
    return (struct asking){ .attendants = 1, .changed = changed };
}

static int ask(struct asking *a, const char *key, unsigned seconds)
{
    struct ask q = { "Title?", key, NULL, key, OFFER_ONCE | OFFER_RUN, seconds, answered, NULL, 1 };
    struct error err;

    return asking_ask(a, &q, &err);
}

static void equal_asks_share_one_answer(void **state)
{
    struct asking a = fresh();
    struct error err;

    (void)state;
    assert_int_equal(ask(&a, "one", 60), 0);
    assert_int_equal(ask(&a, "one", 60), ASKING_MERGED);
    assert_null(asking_at(&a, 1));

    uint32_t id = asking_at(&a, 0)->id;
    assert_int_equal(asking_answer(&a, id, ANSWER_ALWAYS, &err), -EINVAL);
    assert_int_equal(asking_answer(&a, id, ANSWER_RUN, &err), 0);
    assert_int_equal(asking_answer(&a, id, ANSWER_RUN, &err), -ENOENT);
    assert_true(heard[ANSWER_RUN] == 2 && heard[ANSWER_NO] == 0 && changes == 2);
}

static void silence_is_a_no(void **state)
{
    struct asking a = fresh();

    (void)state;
    assert_int_equal(ask(&a, "overdue", 0), 0);
    assert_int_equal(ask(&a, "later", 600), 0);
    assert_in_range(asking_expire(&a), 1, 600000);
    assert_int_equal(heard[ANSWER_NO], 1);
    assert_mentions(last_reason, "in time");
    assert_string_equal(asking_at(&a, 0)->subject, "later");
    asking_close(&a);
    assert_int_equal(heard[ANSWER_NO], 2);
    assert_int_equal(asking_expire(&a), -1);
    assert_int_equal(ask(&a, "unattended", 60), -ENXIO);
}

static void a_refusal_is_not_asked_again_at_once(void **state)
{
    struct asking a = fresh();
    struct error err;

    (void)state;
    assert_int_equal(ask(&a, "one", 60), 0);
    assert_int_equal(asking_answer(&a, asking_at(&a, 0)->id, ANSWER_NO, &err), 0);
    assert_int_equal(ask(&a, "one", 60), -EACCES);
    assert_int_equal(ask(&a, "two", 60), 0);
    asking_close(&a);
}

static void floods_are_bounded(void **state)
{
    struct asking a = fresh();
    unsigned accepted = 0;
    char key[16];

    (void)state;
    for (int i = 0; i < 1000; i++) {
        text_format(key, sizeof key, "%d", i);
        accepted += ask(&a, key, 60) >= 0;
        accepted += ask(&a, "0", 60) >= 0;
    }
    assert_int_equal(accepted, ASKING_QUESTIONS - 1 + ASKING_WAITERS);
    asking_close(&a);
    assert_int_equal(heard[ANSWER_NO], accepted);
}

static void a_subject_stays_text(void **state)
{
    struct asking a = fresh();
    char endless[5000] = "";

    (void)state;
    memset(endless, 'a', sizeof endless - 1);
    assert_int_equal(ask(&a, "\x1b[2J\n\u202e", 60), 0);
    assert_int_equal(ask(&a, endless, 60), 0);
    assert_string_equal(asking_at(&a, 0)->subject, "\\x1b[2J\\x0a\\xe2\\x80\\xae");
    assert_mentions(asking_at(&a, 1)->subject, "a [and 4039 more bytes]");
    asking_close(&a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_asks_share_one_answer),
        cmocka_unit_test(silence_is_a_no),
        cmocka_unit_test(a_refusal_is_not_asked_again_at_once),
        cmocka_unit_test(floods_are_bounded),
        cmocka_unit_test(a_subject_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
