#include "workspace/git/config_merge.h"

#include "base/text.h"
#include "workspace/git/config_edit.h"
#include "workspace/git/harmless.h"

/* Each changed key costs a pass over the text. More than this is no work of git's, and is all held. */
enum { CHANGES_MAX = 256 };

struct keys {
    const struct git_setting **items;
    size_t len;
};

struct merging {
    const struct config_merge *given;
    struct config_text base, copy, host;
};

static bool is_same_setting(const struct git_setting *a, const struct git_setting *b)
{
    return config_same_key(a, b) && config_same_value(a, b);
}

static bool has_key(const struct keys *keys, const struct git_setting *key)
{
    for (size_t i = 0; i < keys->len; i++)
        if (config_same_key(keys->items[i], key))
            return true;
    return false;
}

/* The keys whose values differ. Both lists are walked in step, so that a few changes are found quickly. */
static int find_changes(struct arena *a, const struct gitconfig *was, const struct gitconfig *is,
                        struct keys *ret, struct error *err)
{
    for (size_t i = 0, k = 0, detours = 0; i < was->len || k < is->len;) {
        if (i < was->len && k < is->len && is_same_setting(&was->items[i], &is->items[k])) {
            i++, k++;
            continue;
        }
        bool gone = k == is->len || (i < was->len && !config_agree(was, is, &was->items[i]));
        const struct git_setting *key = gone ? &was->items[i++] : &is->items[k++];
        if (++detours > 4 * (size_t)CHANGES_MAX || ret->len == CHANGES_MAX)
            return error_set(err, -E2BIG, "too many settings have changed");
        if (has_key(ret, key) || config_agree(was, is, key))
            continue;

        const struct git_setting **slot = LIST_PUSH(a, ret);
        if (!slot)
            return error_nomem(err);
        *slot = key;
    }
    return 0;
}

static bool next_comment(struct slice *rest, struct slice *ret)
{
    while (slice_next_field(rest, '\n', ret)) {
        *ret = slice_trim(*ret);
        if (slice_skip(ret, "#") || slice_skip(ret, ";"))
            return true;
    }
    return false;
}

static bool same_comments(struct slice a, struct slice b)
{
    for (struct slice left, right;;) {
        bool more = next_comment(&a, &left);
        if (more != next_comment(&b, &right) || (more && !slice_equal(left, right)))
            return false;
        if (!more)
            return true;
    }
}

bool config_same(struct arena *a, struct slice one, struct slice other)
{
    struct config_text left, right;
    struct keys changed = { 0 };
    struct error err;

    return config_read(a, one, &left, &err) == 0 && config_read(a, other, &right, &err) == 0 &&
           find_changes(a, &left.all, &right.all, &changed, &err) == 0 && changed.len == 0 &&
           same_comments(one, other);
}

static bool all_harmless(const struct gitconfig *in, const struct git_setting *key,
                         const struct gitconfig *host)
{
    for (size_t i = 0; i < in->len; i++)
        if (config_same_key(&in->items[i], key) && harmless_setting(&in->items[i], host) != HARMLESS)
            return false;
    return true;
}

static bool has_values(const struct gitconfig *in, const struct git_setting *key)
{
    return !config_agree(in, &(struct gitconfig){ 0 }, key);
}

static bool has_address(const struct gitconfig *in, const struct git_setting *of)
{
    for (size_t i = 0; i < in->len; i++)
        if (git_setting_same_section(&in->items[i], of) && harmless_is_address(&in->items[i]))
            return true;
    return false;
}

bool config_changed_harmlessly(struct arena *a, struct slice before, struct slice after)
{
    struct config_text was, is;
    struct keys changed = { 0 };
    struct error err;

    if (config_read(a, before, &was, &err) < 0 || config_read(a, after, &is, &err) < 0 ||
        find_changes(a, &was.all, &is.all, &changed, &err) < 0)
        return false;
    for (size_t i = 0; i < changed.len; i++) {
        const struct git_setting *key = changed.items[i];
        if (!all_harmless(&was.all, key, &was.all) || !all_harmless(&is.all, key, &is.all) ||
            (harmless_is_address(key) && has_address(&was.all, key)))
            return false;
    }
    return true;
}

/* If the user gave the remote an address, nothing of it changes unless its addresses stay as they are. */
static bool redirects_the_user(const struct merging *m, const struct git_setting *key)
{
    for (size_t i = 0; i < m->host.all.len; i++) {
        const struct git_setting *s = &m->host.all.items[i];
        if (git_setting_same_section(s, key) && harmless_is_address(s) &&
            (harmless_is_address(key) || !config_agree(&m->host.all, &m->copy.all, s)) &&
            !m->given->is_workloads(m->given->context, s))
            return true;
    }
    return false;
}

/* Without its URL, git would take the remote's name for a path. */
static bool is_still_named(const struct gitconfig *host, const struct git_setting *url)
{
    for (size_t i = 0; text_is(url->section, "remote") && i < host->len; i++) {
        const struct git_setting *s = &host->items[i];
        if (git_setting_same_section(s, url)
                ? !harmless_is_address(s)
                : s->value && text_among(s->name, "remote pushremote pushdefault") &&
                      text_is(s->value, url->subsection))
            return true;
    }
    return false;
}

/* A remote gets its address before anything speaks of it, and loses it last. */
enum stage { NEW_ADDRESSES, OTHER_KEYS, OLD_ADDRESSES, STAGES };

static enum stage stage_of(const struct merging *m, const struct git_setting *key)
{
    return !harmless_is_address(key)       ? OTHER_KEYS
           : has_values(&m->copy.all, key) ? NEW_ADDRESSES
                                           : OLD_ADDRESSES;
}

static bool may_pass(const struct merging *m, const struct git_setting *key)
{
    const struct gitconfig *host = &m->host.all;

    return config_agree(&m->base.all, host, key) && all_harmless(host, key, host) &&
           all_harmless(&m->copy.all, key, host) && !redirects_the_user(m, key) &&
           !(stage_of(m, key) == OLD_ADDRESSES && text_is(key->name, "url") && is_still_named(host, key));
}

static int pass_harmless(struct arena *a, struct merging *m, const struct keys *changed, struct error *err)
{
    for (enum stage stage = 0; stage < STAGES; stage++) {
        for (size_t i = 0; i < changed->len; i++) {
            const struct git_setting *key = changed->items[i];
            if (stage_of(m, key) != stage)
                continue;
            if (may_pass(m, key) && config_set(a, &m->host, key, &m->copy.all, err) < 0)
                return err->code;
            if (config_agree(&m->host.all, &m->copy.all, key) &&
                config_set(a, &m->base, key, &m->copy.all, err) < 0)
                return err->code;
        }
    }
    return 0;
}

/* The workload's held settings, on top of the user's new text. */
static int start_from_host(struct arena *a, struct merging *m, const struct keys *changed, struct error *err)
{
    struct gitconfig theirs = m->copy.all;

    m->base = m->copy = m->host;
    for (size_t i = 0; i < changed->len; i++)
        if (config_set(a, &m->copy, changed->items[i], &theirs, err) < 0)
            return err->code;
    return 0;
}

static int show_users_edits(struct arena *a, struct merging *m, const struct keys *changed, struct error *err)
{
    struct keys users = { 0 };
    bool conflict = !same_comments(m->base.text, m->copy.text);

    for (size_t i = 0; i < changed->len; i++)
        conflict |= !config_agree(&m->base.all, &m->host.all, changed->items[i]);
    if (!conflict)
        return start_from_host(a, m, changed, err);
    if (find_changes(a, &m->base.all, &m->host.all, &users, err) < 0)
        return err->code;
    for (size_t i = 0; i < users.len; i++)
        if (!has_key(changed, users.items[i]) &&
            (config_set(a, &m->copy, users.items[i], &m->host.all, err) < 0 ||
             config_set(a, &m->base, users.items[i], &m->host.all, err) < 0))
            return err->code;
    return 0;
}

int config_merge(struct arena *a, struct config_merge *m, struct error *err)
{
    struct merging now = { m };
    struct keys changed = { 0 };

    if (slice_equal(m->copy, m->base) || slice_equal(m->copy, m->host)) {
        m->base = m->copy = m->host;
        return 0;
    }
    if (config_read(a, m->base, &now.base, err) < 0 || config_read(a, m->copy, &now.copy, err) < 0 ||
        config_read(a, m->host, &now.host, err) < 0 ||
        find_changes(a, &now.base.all, &now.copy.all, &changed, err) < 0 ||
        pass_harmless(a, &now, &changed, err) < 0 ||
        (!slice_equal(m->base, m->host) && show_users_edits(a, &now, &changed, err) < 0))
        return err->code == -ENOMEM ? err->code : 0;
    m->base = now.base.text;
    m->copy = now.copy.text;
    m->host = now.host.text;
    return 0;
}
