#include "policy/code_host.h"
#include "rows.h"

static const struct row {
    const char *address, *want; /* NULL: it names no repository */
} rows[] = {
    { "github.com/acme/app", "github.com acme app" },
    { "https://github.com/acme/app.git/", "github.com acme app" },
    { "https://me:word@github.com:443/acme/app.js", "github.com acme app.js" },
    { "git@github.com:acme/app.git", "github.com acme app" },
    { "git@github.com:/acme/app", "github.com acme app" },
    { "ssh://git@github.com:22/acme/app", "github.com acme app" },
    { "https://github.com@other.example/acme/app", "other.example acme app" },
    { "https://github.com/acme/*" },
    { "https://github.com/acme/.." },
    { "https://github.com/acme/app/../secret" },
    { "https://github.com/acme/%2a" },
    { "https://github.com/acme" },
    { "http://github.com/acme/app" },
    { "acme/app" },
    { "" },
};

static void check(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    struct repository_name r;
    struct error err;

    assert_int_equal(repository_name_parse(a, row->address, &r, &err), row->want ? 0 : -EINVAL);
    if (row->want)
        assert_string_equal(arena_printf(a, "%s %s %s", r.host, r.owner, r.name), row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check);
}
