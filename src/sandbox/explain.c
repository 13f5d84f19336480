#include "sandbox/explain.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/managed/managed.h"

static const char remove_rule[] = "remove that rule";

static void deny(struct decision *d, const char *rule, const char *reason)
{
    d->allow = false;
    text_format(d->rule, sizeof d->rule, "%s", rule);
    text_format(d->reason, sizeof d->reason, "%s", reason);
}

static void suggest_flag(const struct file_question *q, struct decision *d)
{
    AUTO_BUF word = BUF_INIT(MIB);

    escape_shell(&word, q->path);
    text_format(d->cure, sizeof d->cure, "--%s %s", d->kind, buf_text(&word));
}

static const struct cover *cover_against(const struct plan *p, const struct file_question *q)
{
    const struct cover *found = NULL;

    for (size_t i = 0; i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        if ((c->kind == COVER_HIDE || c->stand_in || (q->write && c->kind != COVER_PIN)) &&
            path_within(q->path, c->path))
            found = c;
    }
    return found;
}

/* The question is about the real file, so reading is denied too. */
static void decide_masked(const struct cover *c, const struct file_question *q, struct decision *d)
{
    AUTO_BUF word = BUF_INIT(MIB);

    deny(d, c->rule,
         q->write ? "it is a masked copy, and read-only so that the real file keeps its secrets"
                  : "a masked copy is shown instead, with placeholders for its secrets");
    escape_shell(&word, c->path);
    if (c->stand_in->revealable)
        text_format(d->cure, sizeof d->cure, "--reveal %s", buf_text(&word));
}

/* The question is about the host's file, and that does not change. */
static void decide_held(const struct cover *c, struct decision *d)
{
    deny(d, c->rule,
         c->copy_kind == COPY_CONFIG ? "a write goes to a private copy. Harmless settings reach the host, "
                                       "and the rest is held for review"
                                     : "a write goes to a private copy, and is held for review");
    text_format(d->cure, sizeof d->cure, "after the run: paddock diff, then paddock apply");
}

static void decide_covered(const struct cover *c, struct decision *d)
{
    deny(d, c->rule,
         c->kind == COVER_HIDE ? "it is hidden" : "it is read-only, because it could affect the host");
    if (text_starts(c->rule, "hide: ") || text_starts(c->rule, "guard: "))
        text_format(d->cure, sizeof d->cure, "%s", remove_rule);
}

/* The home and /tmp exist on both sides. The question is about the host's, unless the asker sees another. */
static void decide_private(const struct mount *m, const struct file_question *q, struct decision *d)
{
    if (q->seen_inside || (q->write && m->kind == MOUNT_SCRATCH))
        return;
    deny(d, m->rule,
         q->write ? "the host's file is out of reach; a write there goes to the sandbox's own directory"
                  : "the host's file is not shown; the sandbox has its own directory there");
    suggest_flag(q, d);
}

static bool is_seeded(const struct plan *p, const char *path)
{
    for (size_t i = 0; i < p->seeds.len; i++)
        if (p->seeds.items[i].source && path_within(path, p->seeds.items[i].source))
            return true;
    return false;
}

static void decide(const struct plan *p, const struct file_question *q, struct decision *ret)
{
    const struct cover *c = cover_against(p, q);
    const struct mount *m = plan_mount_at(p, q->path);

    *ret = (struct decision){ .allow = true };
    text_format(ret->kind, sizeof ret->kind, "%s", q->write ? "write" : "read");
    text_format(ret->target, sizeof ret->target, "%s", q->path);
    text_format(ret->rule, sizeof ret->rule, "%s", m ? m->rule : "the sandbox has its own");

    if (c && c->copy && q->write) {
        decide_held(c, ret);
    } else if (c && c->stand_in) {
        decide_masked(c, q, ret);
    } else if (c) {
        decide_covered(c, ret);
    } else if (!q->write && is_seeded(p, q->path)) {
        text_format(ret->rule, sizeof ret->rule, "a version manager's; the private home has a copy");
    } else if (m && m->kind != MOUNT_HOST && m->writable) {
        decide_private(m, q, ret);
    } else if (m && m->layered == LAYERED_CLONE && !q->write && !q->seen_inside) {
        text_format(ret->reason, sizeof ret->reason,
                    "a clone shows it as it was last committed, or else not at all");
    } else if (m && m->layered && q->write) {
        text_format(ret->reason, sizeof ret->reason,
                    "it changes a copy; the host's file waits for paddock apply");
    } else if (m && q->write && !m->writable) {
        deny(ret, m->rule, "it is read-only");
        suggest_flag(q, ret);
    } else if (!m && (path_within(q->path, "/proc") || path_within(q->path, "/dev") ||
                      path_within(q->path, INSIDE_DIR))) {
        if (!q->seen_inside && !strings_have(&p->devices, q->path) &&
            !text_among(q->path, "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty"))
            deny(ret, "the sandbox has its own", "the host's devices and processes are not shown");
    } else if (!m) {
        deny(ret, "closed by default", "nothing grants it, so it does not exist inside");
        suggest_flag(q, ret);
    }
}

/* The plan is beneath the ceiling already. This only keeps a denial from offering what would be refused. */
static void withdraw_cure(const struct managed *m, const struct file_question *q, struct decision *d)
{
    enum key key = text_starts(d->cure, "--reveal ") ? KEY_REVEAL : q->write ? KEY_WRITE : KEY_READ;
    const struct origin *by = managed_forbids_path(m, key, q->path);
    char name[KEY_TEXT_MAX];

    if (by && (key == KEY_REVEAL || decision_wants_grant(d)))
        managed_deny(by, key_text(&policy_keys[key], name), d);
    else if (text_is(d->cure, remove_rule) && origin_is_cited(d->rule, LAYER_MANAGED))
        *d->cure = '\0';
}

void plan_decide(const struct plan *p, const struct file_question *q, struct decision *ret)
{
    decide(p, q, ret);
    if (p->managed && !ret->allow)
        withdraw_cure(p->managed, q, ret);
}

bool decision_wants_grant(const struct decision *d)
{
    return text_starts(d->cure, "--read ") || text_starts(d->cure, "--write ");
}
