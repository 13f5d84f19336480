/* What a workload can write in a repository, and the host then reads. */
#include "base/path.h"
#include "fuzz.h"
#include "policy/pattern.h"
#include "proto/git_index.h"
#include "proto/line_diff.h"
#include "workspace/git/config_edit.h"
#include "workspace/git/config_merge.h"
#include "workspace/git/harmless.h"
#include "workspace/git/refs.h"

static bool read_config(struct arena *a, struct slice text, struct gitconfig *ret)
{
    struct error err;

    *ret = (struct gitconfig){ 0 };
    return accepted(gitconfig_parse(a, text, ret, &err), &err);
}

static void config(struct arena *a, struct slice in)
{
    AUTO_BUF written = BUF_INIT(16 * MIB);
    struct gitconfig all, again;
    struct error err;
    bool whole;

    if (!read_config(a, in, &all))
        return;
    for (size_t i = 0; i < all.len; i++) {
        HOLDS(all.items[i].header <= all.items[i].start && all.items[i].start < all.items[i].end &&
              all.items[i].end <= in.len);
        git_setting_write(&all.items[i], &written);
    }
    HOLDS(read_config(a, buf_slice(&written), &again) && again.len == all.len);
    for (size_t i = 0; i < all.len; i++)
        HOLDS(config_same_key(&all.items[i], &again.items[i]) &&
              config_same_value(&all.items[i], &again.items[i]));

    buf_truncate(&written, 0);
    HOLDS(harmless_filter(a, in, &written, &whole, &err) == 0 && read_config(a, buf_slice(&written), &again));
    for (size_t i = 0; i < again.len; i++)
        HOLDS(harmless_setting(&again.items[i], &again) != HARMFUL);
}

static bool has_setting(const struct gitconfig *all, const struct git_setting *s)
{
    for (size_t i = 0; i < all->len; i++)
        if (config_same_key(&all->items[i], s) && config_same_value(&all->items[i], s))
            return true;
    return false;
}

static bool is_users(const void *context, const struct git_setting *address)
{
    (void)context, (void)address;
    return false;
}

static struct slice joined(struct arena *a, struct slice x, struct slice y)
{
    AUTO_BUF both = BUF_INIT(MIB);

    buf_add(&both, x);
    buf_add(&both, y);
    return exactly(a, buf_slice(&both));
}

/* Between "|": what all three share, and how the base, the copy and the host's go on. The host gains no harm.
 */
static void merge(struct arena *a, struct slice in)
{
    struct slice shared = take_until(a, &in, '|');
    struct config_merge m = { .is_workloads = is_users };
    struct gitconfig before, after;
    struct error err;

    m.base = joined(a, shared, take_until(a, &in, '|'));
    m.copy = joined(a, shared, take_until(a, &in, '|'));

    struct slice host = m.host = joined(a, shared, in);
    (void)config_changed_harmlessly(a, m.base, m.copy), (void)config_same(a, m.base, m.copy);
    if (!accepted(config_merge(a, &m, &err), &err) || same(host, m.host))
        return;
    HOLDS(read_config(a, host, &before) && read_config(a, m.host, &after));
    for (size_t i = 0; i < after.len; i++)
        HOLDS(has_setting(&before, &after.items[i]) || harmless_setting(&after.items[i], &after) == HARMLESS);
}

static void packed_refs(struct arena *a, struct slice in)
{
    AUTO_BUF written = BUF_INIT(MIB);
    struct refs all = { 0 }, again = { 0 };
    struct error err;

    if (!accepted(refs_parse(a, in, &all, &err), &err))
        return;
    refs_settle(&all);
    refs_format(&all, &written);
    HOLDS(refs_parse(a, buf_slice(&written), &again, &err) == 0 && again.len == all.len);
    for (size_t i = 0; i < all.len; i++) {
        const struct ref *r = &all.items[i];
        const char *id = refs_resolve(&all, r->name);

        HOLDS(text_is(r->name, again.items[i].name) && text_is(r->value, again.items[i].value));
        HOLDS(!strstr(r->name, "..") && is_inert(slice_of(r->name), "\xc2") &&
              (!*id || ref_is_id(slice_of(id))));
    }
}

static void index_file(struct arena *a, struct slice in)
{
    struct strings paths = { 0 };
    struct slice id;
    struct error err;

    HOLDS(git_index_list(a, in, &paths, &err) == 0);
    for (size_t i = 0; i <= paths.len && i < 8; i++)
        if (git_index_find(in, i < paths.len ? paths.items[i] : "a/b", &id))
            HOLDS(within(id, in) && (id.len == 20 || id.len == 32));
}

/* A line of a .gitignore, and a path. The search passes a directory over only if nothing in it can match. */
static void ignore_pattern(struct arena *a, struct slice in)
{
    const char *text = take_line(a, &in), *path = path_clean(a, path_join(a, "/w", take_line(a, &in)));
    struct pattern p;
    struct error err;

    if (!accepted(pattern_check(text, &err), &err) ||
        !accepted(pattern_compile(a, text, "/w", "/w/home", &p, &err), &err))
        return;
    if (!pattern_matches(&p, path, true))
        HOLDS(!pattern_matches(&p, path, false));
    else if (!text_is(path, "/"))
        HOLDS(path_within(path, p.root) && pattern_reaches_into(&p, path_parent(a, path)));
}

static void add_unchanged(const struct lines *all, size_t len, struct buf *out)
{
    for (size_t i = 0; i < all->len; len -= all->items[i++].text.len)
        buf_add(out, all->items[i].changed ? slice_of("") : all->items[i].text);
    HOLDS(len == 0);
}

static void diff(struct arena *a, struct slice in)
{
    AUTO_BUF x = BUF_INIT(MIB);
    AUTO_BUF y = BUF_INIT(MIB);
    struct slice old = take_until(a, &in, '|');
    struct lines before, after;
    struct error err;

    HOLDS(line_diff(a, old, in, &before, &after, &err) == 0);
    add_unchanged(&before, old.len, &x);
    add_unchanged(&after, in.len, &y);
    HOLDS(same(buf_slice(&x), buf_slice(&y)));
}

TARGET(git, { 'c', config }, { 'm', merge }, { 'r', packed_refs }, { 'i', index_file },
       { 'p', ignore_pattern }, { 'd', diff });
