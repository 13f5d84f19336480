#include "packets.h"
#include "proto/git.h"
#include "rows.h"

#define ID_SHA256 ID_1 "111111111111111111111111"
#define CERTIFICATE "push-cert^ report-status|certificate version 0.1\n|pusher me\n|\n|"
#define SIGNATURE "-----BEGIN SSH SIGNATURE-----\n|AAAA\n|-----END SSH SIGNATURE-----\n|"

static const struct push_row {
    const char *name, *packets;
    const char *want; /* +REF, -REF and =OPTION */
    const char *fault;
} pushes[] = {
    { "the probe", "|", "" },
    { "one update", UPDATE "refs/heads/a^ report-status side-band-64k agent=git/2||", "+refs/heads/a" },
    { "an update and a deletion", UPDATE "refs/heads/a^|" DELETE "refs/tags/b\n||",
      "+refs/heads/a-refs/tags/b" },
    { "SHA-256", ID_SHA256 " " ID_SHA256 " refs/heads/a^object-format=sha256||", "+refs/heads/a" },
    { "shallow lines", "shallow " ID_1 "\n|" UPDATE "refs/heads/a||", "+refs/heads/a" },
    { "options", UPDATE "refs/heads/a^ push-options||ci.skip|b=c d\n||", "+refs/heads/a=ci.skip=b=c d" },
    { "options asked for on a later line", UPDATE "refs/heads/a|" UPDATE "refs/heads/b^push-options=x||o||",
      "+refs/heads/a+refs/heads/b=o" },
    { "a certificate",
      CERTIFICATE UPDATE "refs/heads/a\n|" DELETE "refs/heads/b\n|" SIGNATURE "push-cert-end\n||",
      "+refs/heads/a-refs/heads/b" },

    { "not hexadecimal", "00xx", .fault = "packet" },
    { "a delimiter", "0001", .fault = "packet" },
    { "an empty packet", "0004", .fault = "packet" },
    { "too long a packet", "ffff", .fault = "packet" },
    { "a short id", "1 2 refs/heads/a||", .fault = "command" },
    { "ids of two lengths", ID_1 " " ID_SHA256 " refs/heads/a||", .fault = "command" },
    { "HEAD", UPDATE "HEAD||", .fault = "ref name" },
    { "dots in a ref", UPDATE "refs/heads/agent/../main||", .fault = "ref name" },
    { "an empty component", UPDATE "refs/heads//main||", .fault = "ref name" },
    { "two commands in a packet", UPDATE "refs/heads/a\n" UPDATE "refs/heads/b||", .fault = "ref name" },
    { "a tab among the capabilities", UPDATE "refs/heads/a^x\tpush-options||", .fault = "capabilities" },
    { "a command in a shallow line", "shallow " UPDATE "refs/heads/a||", .fault = "shallow" },
    { "an unsigned certificate", CERTIFICATE UPDATE "refs/heads/a\n|push-cert-end\n||",
      .fault = "certificate" },
    { "a command between two signatures",
      CERTIFICATE UPDATE "refs/heads/a\n|" SIGNATURE UPDATE "refs/heads/b\n|" SIGNATURE "push-cert-end\n||",
      .fault = "certificate" },
    { "a signature that git would not know",
      CERTIFICATE "-----BEGIN X-----\n|" UPDATE "refs/heads/b\n|push-cert-end\n||", .fault = "certificate" },
    { "commands among a certificate's headers",
      "push-cert^|pusher me\n\n" UPDATE "refs/heads/b\n|\n|" SIGNATURE "push-cert-end\n||",
      .fault = "certificate" },
    { "a second certificate", CERTIFICATE SIGNATURE "push-cert-end\n|" CERTIFICATE "|",
      .fault = "certificate" },
};

static int parse(struct slice body, struct buf *out, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct git_push push;

    if (git_push_parse(a, body, &push, err) < 0)
        return err->code;
    for (size_t i = 0; i < push.updates.len; i++)
        buf_printf(out, "%c%.*s", push.updates.items[i].deletes ? '-' : '+',
                   SLICE_ARGS(push.updates.items[i].ref));
    for (size_t i = 0; i < push.options.len; i++)
        buf_printf(out, "=%.*s", SLICE_ARGS(push.options.items[i]));
    return 0;
}

static void check_push(void **state)
{
    const struct push_row *row = *state;
    AUTO_BUF body = BUF_INIT(MIB), got = BUF_INIT(KIB);
    struct error err;

    add_packets(row->packets, &body);
    for (size_t len = 0; len < body.len; len++) {
        int status = parse(slice_from(body.data, len), &got, &err);
        assert_true(status == -EAGAIN || (row->fault && status == -EBADMSG));
    }
    buf_add_text(&body, "PACK");
    assert_int_equal(parse(buf_slice(&body), &got, &err), row->fault ? -EBADMSG : 0);
    if (row->fault)
        assert_mentions(err.text, row->fault);
    else
        assert_string_equal(buf_text(&got), row->want);
}

static const struct endpoint_row {
    const char *path;
    enum git_endpoint endpoint;
    const char *repository;
} endpoints[] = {
    { "/acme/app.git/info/refs", GIT_REFS, "acme/app" },
    { "/acme/app/info/refs", GIT_REFS, "acme/app" },
    { "/acme/app/.git/INFO/refs/", GIT_REFS, "acme/app" },
    { "/info/refs", GIT_REFS, "" },
    { "/a/b/c.GIT/git-upload-pack", GIT_UPLOAD_PACK, "a/b/c" },
    { "/a.git/git-upload-archive", GIT_UPLOAD_ARCHIVE, "a" },
    { "/a.git.git/git-receive-pack", GIT_RECEIVE_PACK, "a.git" },
    { "/a.git/info/lfs/git-receive-pack", GIT_RECEIVE_PACK, "a.git/info/lfs" },
    { "/a.git/info/lfs/objects/batch", GIT_LFS_BATCH, "a" },
    { "/a.git/info/lfs/locks/verify", GIT_LFS, "a" },
    { "/a.git/gitlab-lfs/objects/12/34", GIT_LFS, "a" },
    { "/a.git/objects/info/packs", GIT_FILE, "a" },
    { "/a.git", GIT_NOWHERE },
    { "/acme/app/issues", GIT_NOWHERE },
};

static void check_endpoint(void **state)
{
    const struct endpoint_row *row = *state;
    struct slice repository;

    assert_int_equal(git_endpoint_of(slice_of(row->path), &repository), row->endpoint);
    assert_true(!row->repository || slice_is(repository, row->repository));
}

static void a_rejection_is_banded_only_if_git_asked(void **state)
{
    struct git_update update = { SLICE_INIT("refs/heads/a") };
    struct git_push push = { .updates = { &update, 1 } };
    AUTO_BUF plain = BUF_INIT(KIB), banded = BUF_INIT(KIB);

    (void)state;
    git_push_reject(&push, slice_of("no"), slice_of("why\n"), &plain);
    assert_string_equal(buf_text(&plain), "000eunpack ok\n0017ng refs/heads/a no\n0000");
    push.has_sideband = true;
    git_push_reject(&push, slice_of("no"), slice_of("why\n"), &banded);
    assert_string_equal(buf_text(&banded),
                        "0009\002why\n002e\001000eunpack ok\n0017ng refs/heads/a no\n00000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_rejection_is_banded_only_if_git_asked) };

    return RUN_ROWS(pushes, check_push) + RUN_ROWS(endpoints, check_endpoint) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
