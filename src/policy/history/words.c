/* A history rule's state and its denials, in words. */
#include "policy/history/history.h"

static void add_span(int64_t ms, struct buf *out)
{
    static const struct {
        int64_t seconds;
        char unit;
    } units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
    int64_t left = ms < 1 ? 1 : (ms - 1) / 1000 + 1;
    size_t start = out->len;

    for (size_t i = 0; i < COUNT(units); left %= units[i++].seconds)
        if (left >= units[i].seconds)
            buf_printf(out, "%s%jd%c", out->len > start ? " " : "", (intmax_t)(left / units[i].seconds),
                       units[i].unit);
}

static int64_t age_ms(const struct memory_cell *m, int64_t now_ms)
{
    int64_t at = m->caused_ms;

    return at > 0 && at < now_ms ? now_ms - at : 0;
}

static void add_cause(const struct happening *cause, struct buf *out)
{
    if (cause->kind == HAPPENING_CHECK)
        buf_printf(out, "the check %s has passed", cause->check);
    else if (cause->kind == HAPPENING_NETWORK)
        buf_add_text(out, cause->text);
    for (size_t i = 0; i < cause->paths.len; i++)
        buf_printf(out, "%s%s", i > 0 ? " or " : "reading ", cause->paths.items[i]);
}

void history_describe(const struct history *h, size_t n, int64_t now_ms, struct buf *out)
{
    const struct history_rule *rule = &h->rules.items[n];
    const struct memory_cell *m = h->cells[n];

    if (rule->kind == AT_MOST) {
        buf_printf(out, "at most %ju%s in ", (uintmax_t)rule->limit, rule->of_bytes ? " bytes" : "");
        add_span(rule->window_ms, out);
        buf_printf(out, ", with %ju used", (uintmax_t)memory_spent(m, rule, now_ms));
        return;
    }
    buf_add_text(out, rule->kind == ONLY_AFTER ? "only " : "never ");
    if (rule->window_ms > 0) {
        buf_add_text(out, "within ");
        add_span(rule->window_ms, out);
        buf_add_text(out, " ");
    }
    buf_add_text(out, "after ");
    add_cause(&rule->cause, out);
    if (m->caused_ms == 0 || m->assumed) {
        buf_add_text(out,
                     m->assumed ? ", which a run that was killed may have done" : ", which has not happened");
        return;
    }
    buf_add_text(out, ", which was ");
    add_span(age_ms(m, now_ms), out);
    buf_add_text(out, " ago");
}

static void add_cure(const struct history *h, size_t n, uint64_t amount, int64_t now_ms, struct buf *out)
{
    const struct history_rule *rule = &h->rules.items[n];
    int64_t lifts_in = rule->window_ms - age_ms(h->cells[n], now_ms);
    bool is_managed = rule->origin.layer == LAYER_MANAGED;

    if (rule->kind == ONLY_AFTER) {
        buf_printf(out, rule->cause.check ? "run `paddock check %s` inside" : "first do this: %s",
                   rule->cause.check ? rule->cause.check : rule->cause.text);
        return;
    }
    if (rule->kind == AT_MOST)
        lifts_in = memory_fits_at(h->cells[n], rule, amount, now_ms) - now_ms;
    if (rule->kind == AT_MOST && lifts_in <= 0) {
        buf_add_text(out, amount == 0  ? ""
                          : is_managed ? "send less at once"
                                       : "send less at once, or raise the rule's limit");
        return;
    }
    if (rule->window_ms > 0) {
        buf_add_text(out, "wait, since it lifts in ");
        add_span(lifts_in, out);
    }
    if (!is_managed)
        buf_printf(out, "%srun `paddock rules reset %s` outside%s", rule->window_ms > 0 ? "; or " : "",
                   rule->name, rule->cause.kind == HAPPENING_READ ? ", and start a new run" : "");
}

void history_deny(const struct history *h, size_t n, uint64_t amount, int64_t now_ms, const char *fault,
                  struct decision *d)
{
    const struct history_rule *rule = &h->rules.items[n];
    AUTO_BUF state = BUF_INIT(MIB);
    AUTO_BUF cure = BUF_INIT(MIB);
    char where[ORIGIN_TEXT_MAX];

    history_describe(h, n, now_ms, &state);
    add_cure(h, n, amount, now_ms, &cure);
    d->allow = d->audited = false;
    text_format(d->rule, sizeof d->rule, "rule %s (%s)", rule->name, origin_text(rule->origin, where));
    text_format(d->reason, sizeof d->reason, "the rule %s allows it %.400s%s%s", rule->name, buf_text(&state),
                fault ? "; " : "", fault ? fault : "");
    text_format(d->cure, sizeof d->cure, "%s", buf_text(&cure));
}
