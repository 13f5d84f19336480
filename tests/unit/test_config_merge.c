#include "base/text.h"
#include "rows.h"
#include "workspace/git/config_merge.h"
#include "workspace/git/harmless.h"

#define ORIGIN "[remote \"origin\"]\n\turl = https://example.com/a\n"
#define THEIRS "[remote \"theirs\"]\n\turl = https://example.com/b\n"
#define URL(text) "[remote \"r\"] url = " text

static const struct setting_row {
    const char *text; /* its last setting is judged */
    enum harmless want;
} settings[] = {
    { URL("https://example.com/acme/app.git"), HARMLESS },
    { URL("ssh://git@example.com:2222/~me/app"), HARMLESS },
    { URL("git@example.com:acme/app.git"), HARMLESS },
    { URL("ext::sh -c true"), HARMFUL },
    { URL("fd::3"), HARMFUL },
    { URL("helper://example.com/a"), HARMFUL },
    { URL("HTTPS://example.com/a"), HARMFUL },
    { URL("file:///tmp/a"), HARMFUL },
    { URL("../a"), HARMFUL },
    { URL("./a:b"), HARMFUL },
    { URL("-oProxyCommand=a:b"), HARMFUL },
    { URL("ssh://-oProxyCommand/a"), HARMFUL },
    { URL("ssh://-l@example.com/a"), HARMFUL },
    { URL("example.com:--upload-pack=a"), HARMFUL },
    { URL("https://example.com/a%0ahost=b"), HARMFUL },
    { "[remote \"https://example.org/a\"] url = https://example.com/a", HARMFUL },
    { ORIGIN "fetch = +refs/heads/*:refs/remotes/origin/*", HARMLESS },
    { ORIGIN "fetch = +refs/heads/*:refs/heads/*", HARMLESS_IF_NEW },
    { ORIGIN "uploadpack = a", HARMFUL },
    { ORIGIN "vcs = a", HARMFUL },
    { ORIGIN "[branch \"a\"] remote = origin", HARMLESS },
    { ORIGIN "[branch \"a\"] remote = directory", HARMFUL },
    { "[branch \"a\"] merge = --option", HARMFUL },
    { "[branch \"a\"] mergeOptions = -s own", HARMFUL },
    { "[submodule \"a\"] update = !true", HARMFUL },
    { "[user] name = A B", HARMLESS },
    { "[user] name = A\\nB", HARMFUL },
    { "[user \"a\"] name = A", HARMFUL },
    { "[core] bare = true", HARMLESS_IF_NEW },
    { "[core] worktree = ..", HARMFUL },
    { "[extensions] worktreeConfig = true", HARMFUL },
    { "[url \"a\"] insteadOf = b", HARMFUL },
};

static void check_setting(void **state)
{
    const struct setting_row *row = *state;
    AUTO(arena) a = arena_new();
    struct gitconfig all = { 0 };
    struct error err;

    assert_int_equal(gitconfig_parse(a, slice_of(row->text), &all, &err), 0);
    assert_int_equal(harmless_setting(&all.items[all.len - 1], &all), row->want);
}

static const struct merge_row {
    const char *name, *base, *copy, *host; /* a NULL host is the base */
    const char *want_host;                 /* NULL: as it was */
    enum { NOTHING, HELD, CONFLICT } left;
} merges[] = {
    { "a new section", "# a", "[user]name=A\n# a", NULL, "# a\n[user]\n\tname = A\n", NOTHING },
    { "a comment after a value stays", "[user]\n name=A;why\n", "[user]\n name=\"B#\"\n", NULL,
      "[user]\n name = \"B#\" ;why\n", NOTHING },
    { "an emptied section goes", "[user]\n\tname = A\n" ORIGIN, ORIGIN, NULL, ORIGIN, NOTHING },
    { "only the harmless part", "", "[user]name=A\n[core]pager=a\n", NULL, "[user]\n\tname = A\n", HELD },
    { "a comment is held", "", "# a\n", NULL, NULL, HELD },
    { "a harmful key is not removed", "[core]hooksPath=a\n", "", NULL, NULL, HELD },
    { "one harmful value holds its key", "", THEIRS "\turl = ext::a\n", NULL, NULL, HELD },
    { "the user's address", ORIGIN, "[remote \"origin\"]url=https://example.org/a\n", NULL, NULL, HELD },
    { "the user's remote gains none", ORIGIN, ORIGIN "pushurl=https://example.org/a\n", NULL, NULL, HELD },
    { "the workload's remote", ORIGIN THEIRS, ORIGIN, NULL, ORIGIN, NOTHING },
    { "but not while a branch names it", THEIRS "[branch \"a\"]remote=theirs\n",
      "[branch \"a\"]remote=../a\n", NULL, NULL, HELD },
    { "different keys", "", "[user]name=A\n[core]pager=a\n", "# mine\n[user]email=b\n",
      "# mine\n[user]email=b\n\tname = A\n", HELD },
    { "the same key", "", "[user]name=A\n", "[user]name=B\n", NULL, CONFLICT },
    { "a malformed copy", "", "[user]name=A\n[", NULL, NULL, HELD },
    { "a host that ends in a backslash", "[a]b=c\\", "[a]b=c\n[user]name=A\n", NULL, NULL, HELD },
};

static bool is_theirs(const void *context, const struct git_setting *address)
{
    (void)context;
    return text_is(address->subsection, "theirs");
}

static void check_merge(void **state)
{
    const struct merge_row *row = *state;
    const char *host = row->host ? row->host : row->base;
    struct config_merge m = { slice_of(row->base), slice_of(row->copy), slice_of(host), is_theirs };
    AUTO(arena) a = arena_new();
    struct error err;

    assert_int_equal(config_merge(a, &m, &err), 0);
    assert_string_equal(arena_copy(a, m.host), row->want_host ? row->want_host : host);
    assert_int_equal(config_same(a, m.base, m.copy), row->left == NOTHING);
    assert_int_equal(slice_is(m.base, arena_copy(a, m.host)), row->left != CONFLICT);
}

int main(void)
{
    return RUN_ROWS(settings, check_setting) + RUN_ROWS(merges, check_merge);
}
