#include "rows.h"

#include "proto/job.h"

static void it_arrives_whole_or_not_at_all(void **state)
{
    const char *argv[] = { "sh", "", "a b" }, *env[] = { "TERM=xterm" };
    const struct job sent = { { argv, COUNT(argv) }, { env, COUNT(env) }, "/work", 5, 1U << 1 };
    AUTO_BUF bytes = BUF_INIT(JOB_BYTES_MAX);
    AUTO(arena) a = arena_new();
    struct error err;
    struct job got;

    (void)state;
    job_encode(&sent, &bytes);
    assert_int_equal(job_decode(a, buf_slice(&bytes), &got, &err), 0);
    assert_true(got.terminals == 5 && got.ignored == 2 && got.argv.len == COUNT(argv) && got.env.len == 1);
    assert_string_equal(got.cwd, sent.cwd);
    assert_string_equal(got.env.items[0], env[0]);
    for (size_t i = 0; i < COUNT(argv); i++)
        assert_string_equal(got.argv.items[i], argv[i]);

    for (size_t len = 0; len < bytes.len; len++)
        assert_int_equal(job_decode(a, slice_from(bytes.data, len), &got, &err), -EBADMSG);
    buf_add_text(&bytes, "x");
    assert_int_equal(job_decode(a, buf_slice(&bytes), &got, &err), -EBADMSG);
    buf_truncate(&bytes, bytes.len - 1);
    bytes.data[bytes.len - 1] = '\0';
    assert_int_equal(job_decode(a, buf_slice(&bytes), &got, &err), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(it_arrives_whole_or_not_at_all) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
