/* What paddock keeps on the disk, as a crash, a full disk or another version may have left it. */
#include "base/file.h"
#include "base/path.h"
#include "changes/journal.h"
#include "policies.h"
#include "policy/history/history.h"
#include "policy/kept_hides.h"
#include "policy/secret.h"
#include "policy/trust.h"
#include "proto/chain.h"
#include "report/report.h"
#include "run/credentials/login_file.h"
#include "run/logbook.h"
#include "run/reviews/resume_options.h"
#include "sandbox/vm/bzimage.h"
#include "workspace/baseline.h"
#include "workspace/copies/copies.h"
#include "workspace/git/base_refs.h"
#include "workspace/held.h"
#include "workspace/remembered.h"
#include "workspace/search/listings.h"
#include "workspace/search/outset.h"
#include "workspace/snapshot.h"

#define DIGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* The fuzzer's directory stands both for the state and for a run's own. */

static struct error err;

static void journal(struct arena *a, struct slice in)
{
    struct journal j = { a, .dir = path_parent(a, fuzz_file(a, "journal/1/unfinished", in)) }, again = j;

    if (!accepted(journal_load(&j, &err), &err))
        return;
    HOLDS(journal_save(&j, &err) == 0 && journal_load(&again, &err) == 0);
    HOLDS(again.phase == j.phase && again.benches.len == j.benches.len && again.steps.len == j.steps.len);
    for (size_t i = 0; i < j.steps.len; i++) {
        const struct step *x = &j.steps.items[i], *y = &again.steps.items[i];

        HOLDS(x->bench < j.benches.len && text_is(x->path, y->path) && x->done == y->done);
        HOLDS(x->was.inode == y->was.inode && x->put.modified == y->put.modified && x->origin == y->origin);
    }
}

static bool read_outset(struct arena *a, const char *path, struct outset *ret)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);

    return accepted(outset_read(a, fd, ret, &err), &err);
}

static void outset(struct arena *a, struct slice in)
{
    const char *path = fuzz_file(a, "outset", in);
    struct outset b, again;

    if (!read_outset(a, path, &b))
        return;
    outset_settle(&b);
    (void)outset_root(&b, "/w/a"), (void)outset_lists_above(&b.covered, "/w/a");
    HOLDS(unlink(path) == 0);
    if (b.since < 0)
        return;
    HOLDS(outset_write(&b, arena_printf(a, "%s.new", path), path, &err) == 0 && read_outset(a, path, &again));
    HOLDS(again.trees.len == b.trees.len && again.guards.len == b.guards.len);
    HOLDS(again.covered.len == b.covered.len && again.awaited.len == b.awaited.len);
}

/* The cache of the search. libFuzzer gets past its checksum by watching the comparison. */
static void listings(struct arena *a, struct slice in)
{
    static const struct sieve sieve;
    const struct stat st = { .st_dev = 1, .st_ino = 2, .st_ctim = { 3, 4 } };
    struct listings *l = listings_new(a, fuzz_directory(), "/w", &sieve);
    struct slice names;

    (void)fuzz_file(a, arena_printf(a, "listings/%s.%.32s", places_key(a, "/w"), digest_of(slice_of("")).hex),
                    in);
    if (listings_recall(l, &st, &names))
        HOLDS(slice_contains(in, names));
}

/* A guest's kernel. The input is its header, from where the first field is. */
static void kernel(struct arena *a, struct slice in)
{
    enum { FIRST_FIELD_AT = 0x1f1 };
    uint8_t *bytes = arena_alloc(a, FIRST_FIELD_AT + in.len);
    struct slice image = slice_from(bytes, FIRST_FIELD_AT + in.len), part;
    const char *program;

    memcpy(bytes + FIRST_FIELD_AT, in.ptr, in.len);
    if (bzimage_release(image, &part))
        HOLDS(within(part, image) && !slice_has(part, '/'));
    if (bzimage_payload(image, &part, &program))
        HOLDS(within(part, image) && text_among(program, "xz zstd gzip"));
}

static void copy_list(struct arena *a, struct slice in)
{
    AUTO_BUF written = BUF_INIT(MIB);
    struct copies c = { 0 }, again = { 0 };

    if (!accepted(copies_decode(a, in, &c, &err), &err))
        return;
    copies_encode(&c, &written);
    HOLDS(copies_decode(a, buf_slice(&written), &again, &err) == 0 && again.all.len == c.all.len);
}

/* Between "|": its `about`, its baseline, its refs and its options. */
static void layer(struct arena *a, struct slice in)
{
    struct options o = { .flags = { a } };
    struct repository_refs refs;
    struct layers_of_run all;
    struct baseline b;

    (void)fuzz_file(a, "layers/0/about", take_until(a, &in, '|'));
    (void)fuzz_file(a, "layers/0/baseline", take_until(a, &in, '|'));
    (void)fuzz_file(a, "layers/refs", take_until(a, &in, '|'));
    (void)fuzz_file(a, "layers/0/options", in);
    if (accepted(layer_load(a, fuzz_directory(), &all, &err), &err)) {
        HOLDS(all.len == 1 && all.items[0].path[0] == '/');
        if (accepted(baseline_load(a, &all.items[0], &b, &err), &err))
            (void)baseline_contests(&b, "/w/a");
    }
    if (accepted(base_refs_load(a, fuzz_directory(), &refs, &err), &err))
        (void)refs_resolve(&refs.all, "HEAD");
    if (accepted(resume_options_recall(&(struct setting){ a }, fuzz_directory(), &o, &err), &err))
        HOLDS(o.flags.keys[KEY_PRESET].len == 0 || policy_choice(&o.flags, KEY_PRESET)->number <= NET_LOCKED);
}

/* The same bytes as each of the small records. */
static void records(struct arena *a, struct slice in)
{
    const struct places places = { .state = fuzz_directory() };
    const char *repository = places_repository_state(a, &places, "/w") + strlen(places.state) + 1,
               *digest = DIGEST;
    struct load load = { .policy = { a }, .digests = { &digest, 1 } };
    struct held_list held;
    struct memory masks;
    struct strings trees;
    struct runs runs;
    bool trusted;

    (void)fuzz_file(a, "held/x/about", in);
    if (accepted(held_load(a, places.state, &held, &err), &err) && held.len > 0)
        HOLDS(held.items[0].path[0] == '/' && !strchr(held.items[0].reason, '\n'));
    (void)fuzz_file(a, arena_printf(a, "%s/masks/" DIGEST, repository), in);
    if (accepted(remembered_load(a, &places, &(struct workspace){ .identity = "/w" }, &masks, &err), &err))
        HOLDS(masks.len == 1 && masks.items[0].path[0] == '/');
    (void)fuzz_file(a, "trust", in);
    if (accepted(trust_check(places.state, &load, &trusted, &err), &err))
        HOLDS(!trusted || slice_contains(in, slice_of("\n" DIGEST "\n")));
    (void)fuzz_file(a, "hides/" DIGEST, in);
    if (accepted(kept_hides_recall(places.state, &(struct entries){ 0 }, NULL, &load.policy, &err), &err))
        HOLDS(load.policy.keys[KEY_HIDE].len > 0);
    (void)fuzz_file(a, "snapshot/about", in);
    (void)accepted(snapshot_trees(a, places.state, &trees, &err), &err);
    (void)fuzz_file(a, "runs/0123456789ab/run.json", in);
    HOLDS(runs_list(a, &places, &runs, &err) == 0 && runs.len <= 1);
}

/* No text of the log becomes markup in the report. */
static void report(struct arena *a, struct slice in)
{
    AUTO_FD log = open(fuzz_file(a, "log.jsonl", in), O_RDONLY | O_CLOEXEC);
    AUTO_BUF page = BUF_INIT(64 * MIB);
    struct tally t;

    HOLDS(tally_read(a, log, tally_time("2025-01-01T00:00:00.000000Z"), &t, &err) == 0);
    report_timeline(&t, &page);
    report_hosts(&t, &page);
    report_denials(&t, &page);
    report_secrets(&t, &page);
    HOLDS(!page.failure && !strstr(buf_text(&page), "<script") && !strstr(buf_text(&page), "\"onload"));
}

/* A line of the log, and then the damage that is done to the log. Any damage shows. */
static void chained_log(struct arena *a, struct slice in)
{
    AUTO_BUF log = BUF_INIT(MIB);
    AUTO_BUF head = BUF_INIT(KIB);
    struct chain c = chain_begin("id"), again;
    struct slice line = take_until(a, &in, '\n');
    uint64_t lines;

    if (chain_decode(in, &again))
        HOLDS(strlen(again.link) <= CHAIN_LINK_CHARS);
    chain_add(&c, line, &log);
    chain_add(&c, line, &log);
    chain_encode(&c, &head);

    struct slice stored = damaged(a, buf_slice(&log), in);
    (void)fuzz_file(a, "log.head", buf_slice(&head));
    (void)fuzz_file(a, "log.jsonl", stored);
    HOLDS(accepted(logbook_verify(fuzz_directory(), "id", false, &lines, &err), &err) ==
          same(stored, buf_slice(&log)));
}

static const struct policy *policy(void)
{
    static struct policy kept;

    return policy_kept("rules:\n"
                       "  - {name: a, match: {host: h.test}, at_most: {count: 3, per: 1m}}\n"
                       "  - {name: b, match: {host: h.test}, at_most: {bytes: 1M, per: 1h}}\n"
                       "  - {name: c, match: {host: h.test}, only_after: {host: o.test, within: 1m}}\n"
                       "secrets: {S: {from: {file: /l}, hosts: [h.test],"
                       " oauth: {token_url: 'https://h.test/t', access: o.a, refresh: r, expires: e}}}",
                       &kept);
}

/* The rules' memory, which a subverted gateway can write. The input is a cell, less its key. */
static void memory(struct arena *a, struct slice in)
{
    AUTO_BUF words = BUF_INIT(MIB);
    const int64_t now = 1700000000000;
    const size_t skipped = offsetof(struct memory_cell, caused_ms);
    struct history_rules rules = { 0 };
    struct decision d = { 0 };
    struct deed deed = { 0 };
    struct history *h;
    int fd;

    HOLDS(history_rules_collect(&(struct policy){ a, { [KEY_RULES] = policy()->keys[KEY_RULES] } }, &rules,
                                &err) == 0);
    HOLDS((fd = open(fuzz_file(a, "history", slice_of("")), O_RDWR | O_CLOEXEC)) >= 0);
    HOLDS(history_open(a, fd, &rules, true, &h, &err) == 0);
    deed_of_connection(&rules, &(struct net_target){ "h.test", 443 }, &deed);
    for (size_t n = 0; n < rules.len && in.len <= sizeof(struct memory_cell) - skipped; n++) {
        memcpy((char *)h->cells[n] + skipped, in.ptr, in.len);
        history_describe(h, n, now, &words);
    }
    (void)history_judge(h, &deed, true, now, &d);
    (void)history_lets_flow(h, (struct flow){ deed.matches }, 1000, now, &d);
    history_close(h);
}

/* A server's new token, and then the user's file. It is saved so that it reads back, or not at all. */
static void login(struct arena *a, struct slice in)
{
    const struct secret *s = policy_next_secret(policy(), &(size_t){ 0 });
    struct tokens issued = { .value = { take_until(a, &in, '\n') }, .lasts = 60 }, read;
    const char *path = fuzz_file(a, "login", in);
    struct fields f;

    if (!accepted(login_file_read(a, path, &f, &err), &err) ||
        !accepted(login_file_tokens(s, &f, &read, &err), &err))
        return;
    if (issued.value[TOKEN_ACCESS].len == 0 || !token_is_valid(issued.value[TOKEN_ACCESS]) ||
        !accepted(login_file_save(s, path, &issued, false, &(int){ -1 }, &err), &err))
        return;
    HOLDS(login_file_read(a, path, &f, &err) == 0);

    const struct field *saved = fields_find(&f, "o.a");
    HOLDS(saved && slice_is(issued.value[TOKEN_ACCESS], saved->value));
}

TARGET(stored, { 'j', journal }, { 'o', outset }, { 's', listings }, { 'k', kernel }, { 'c', copy_list },
       { 'l', layer }, { 'r', records }, { 'p', report }, { 'g', chained_log }, { 'm', memory },
       { 't', login });
