#include "rows.h"
#include "sandbox/explain.h"

static struct mount mounts[] = {
    { MOUNT_LINK, "/bin", "usr/bin" },
    { MOUNT_OWN, "/h", "/state/home", true, "home" },
    { MOUNT_HOST, "/h/w", NULL, true, "workspace" },
    { MOUNT_SCRATCH, "/tmp", NULL, true, "scratch" },
    { MOUNT_HOST, "/usr", NULL, false, "system" },
};
static struct cover covers[] = {
    { COVER_PIN, "/h/w/.git", NULL, "pin" },
    { COVER_GUARD, "/h/w/.git/hooks", NULL, "guard" },
    { COVER_HIDE, "/h/w/secrets", NULL, "hide" },
};
static const char *argv[] = { "sh", "" };
static uint16_t ports[] = { 5432 };
static const struct plan plan = {
    .mounts = { mounts, COUNT(mounts) },
    .covers = { covers, COUNT(covers) },
    .argv = { argv, COUNT(argv) },
    .cwd = "/h/w",
    .host_ports = { ports, COUNT(ports) },
};

static const struct row {
    const char *name;
    struct file_question question;
    bool allow;
    const char *rule, *cure;
} rows[] = {
    { "the workspace", { "/h/w/a", true }, true, "workspace", "" },
    { "a neighbour with a longer name", { "/h/work" }, false, "home", "--read /h/work" },
    { "beneath a pin", { "/h/w/.git/index", true }, true, "workspace", "" },
    { "reading a guarded file", { "/h/w/.git/hooks/a" }, true, "workspace", "" },
    { "writing it", { "/h/w/.git/hooks/a", true }, false, "guard", "" },
    { "a hidden file", { "/h/w/secrets/a" }, false, "hide", "" },
    { "a hidden file, whatever the asker claims", { "/h/w/secrets/a", false, true }, false, "hide", "" },
    { "a file of the private home", { "/h/.cache", false, true }, true, "home", "" },
    { "writing in /tmp", { "/tmp/a", true }, true, "scratch", "" },
    { "writing the system", { "/usr/a", true }, false, "system", "--write /usr/a" },
    { "an absent path", { "/srv/a b" }, false, "closed by default", "--read '/srv/a b'" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct decision d;

    plan_decide(&plan, &row->question, &d);
    assert_int_equal(d.allow, row->allow);
    assert_string_equal(d.rule, row->rule);
    assert_string_equal(d.cure, row->cure);
}

static void a_plan_arrives_whole_or_not_at_all(void **state)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF bytes = BUF_INIT(MIB);
    AUTO_BUF again = BUF_INIT(MIB);
    struct error err;
    struct plan got;

    (void)state;
    plan_encode(&plan, &bytes);
    for (size_t len = 0; len < bytes.len; len++)
        assert_int_equal(plan_decode(a, slice_from(bytes.data, len), &got, &err), -EBADMSG);
    assert_int_equal(plan_decode(a, buf_slice(&bytes), &got, &err), 0);
    assert_string_equal(got.covers.items[2].path, "/h/w/secrets");
    assert_null(got.argv.items[got.argv.len]);
    plan_encode(&got, &again);
    assert_int_equal(again.len, bytes.len);
    assert_memory_equal(again.data, bytes.data, bytes.len);
}

int main(void)
{
    const struct CMUnitTest wire[] = { cmocka_unit_test(a_plan_arrives_whole_or_not_at_all) };

    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(wire, NULL, NULL);
}
