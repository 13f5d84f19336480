/* Opens a page in the host's browser at the workload's request, and lets its callback in.
 *
 * Trust:     the URL is the workload's, and the browser is the user's, with all their logins.
 * Invariant: only an http or https page that the policy lists, or that the user has agreed to, is opened; as
 *            one argument, only if the history rules allow it, and only after that has been logged. */
#include "run/state.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "policy/desktop.h"
#include "policy/history/history.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "policy/request/typed.h"
#include "run/console/errand.h"
#include "run/host_program.h"
#include "run/say.h"

enum { CALLBACK_SECONDS = 10 * 60, RATE_MS = 60 * 1000, OPENINGS_MAX = 32, FIRST_FREE_PORT = 1024 };

struct opening {
    struct run *run;
    int client;
    struct buf url; /* normalised; `page` borrows from it */
    struct page page;
    struct decision decision;
    bool leads_elsewhere;
    bool merged; /* into a question that was waiting already */
};

static void opening_free(struct opening *o)
{
    if (!o)
        return;
    o->run->browser.waiting--;
    fd_close(&o->client);
    buf_free(&o->url);
    free(o);
}
DEFINE_AUTO(opening, opening_free)

/* With no `reason`, the decision has its own. */
static void refuse(struct opening *o, const char *reason)
{
    struct decision *d = &o->decision;
    AUTO_BUF text = BUF_INIT(MSG_BODY_MAX);
    struct error unlogged;

    d->allow = false;
    if (reason)
        text_format(d->reason, sizeof d->reason, "%s", reason);
    denials_add(&o->run->denials, d);
    if (record_decision(&o->run->record, d, &unlogged) < 0)
        say("%s", unlogged.text);
    decision_explain(d, &text);
    desk_reply(o->client, false, buf_text(&text));
}

/* $BROWSER may be a list, or a command line; only a plain name is of use without a shell. */
static void start_browser(const void *argument, int client)
{
    const struct opening *o = argument;
    const char *chosen = getenv("BROWSER");
    const char *names[] = { chosen && *chosen && !strpbrk(chosen, " :%") ? chosen : NULL,
                            getenv("WSL_DISTRO_NAME") ? "wslview" : NULL, "xdg-open", "sensible-browser" };
    struct error err = { .code = -ENOENT };
    char text[sizeof err.text + 100];

    for (size_t i = 0; i < COUNT(names) && err.code == -ENOENT; i++) {
        const char *argv[] = { names[i], buf_text(&o->url) };
        if (names[i] && host_program_launch(&(struct host){ o->run->setting, &o->run->plan },
                                            &(struct strings){ argv, COUNT(argv) }, &err) == 0) {
            desk_reply(client, true, "");
            return;
        }
    }
    text_format(text, sizeof text, "The host's browser did not start: %s. Open the URL by hand.\n",
                err.code == -ENOENT ? "there is no $BROWSER or xdg-open" : err.text);
    desk_reply(client, false, text);
}

/* A host port is the host's own service, which the browser reaches as it is. */
static uint16_t port_to_publish(const struct opening *o)
{
    uint16_t port = page_callback_port(&o->page);

    return net_ports_have(&o->run->setting->net.host_ports, port) ? 0 : port;
}

/* If another program had the port, the browser would hand the login's code to that one. */
static int let_callback_in(struct opening *o, struct error *err)
{
    uint16_t port = port_to_publish(o);
    bool known = port == 0 || published_has(&o->run->published, port);
    char text[100];

    if (!known && port < FIRST_FREE_PORT)
        return error_set(err, -EACCES, "port %u is a system port. If you mean it, use --publish %u", port,
                         port);
    if (port != 0 &&
        published_add(&o->run->published, port, o->page.loopback ? 0 : CALLBACK_SECONDS, err) < 0)
        return err->code;
    text_format(text, sizeof text, "port %u is on the host's loopback for the browser", port);
    return known ? 0 : record_event(&o->run->record, "publish", text, err);
}

static int read_deed(const struct opening *o, struct deed *ret, struct error *err)
{
    const struct history_rules *rules = &o->run->setting->net.rules;
    AUTO(arena) a = arena_new();
    const char *line = a ? arena_printf(a, "GET %s", buf_text(&o->url)) : NULL;
    struct typed_request q;

    if (!line)
        return error_nomem(err);
    if (typed_request_parse(a, slice_of(line), &q, err) < 0)
        return err->code;
    deed_of_connection(rules, &q.target, ret);
    return deed_of_request(rules, &q.request, ret, err);
}

/* The browser sends what the workload chose, so to the history rules a page is a connection and a request. If
 * they say no, it has been refused. */
static bool passes_rules(struct opening *o, bool record)
{
    struct history *h = o->run->setting->net.history;
    struct deed deed = { 0 };
    struct error err;

    if (!h)
        return true;
    if (read_deed(o, &deed, &err) < 0) {
        refuse(o, "the rules cannot read it"); /* the error may quote it */
        return false;
    }

    if (history_judge(h, &deed, record, history_now(), &o->decision) &&
        (!record || history_spend_bytes(h, &deed, o->url.len, history_now(), &o->decision)))
        return true;
    refuse(o, NULL);
    return false;
}

static const struct origin *denies_host(const struct setting *s, const struct page *page)
{
    char text[TARGET_TEXT_MAX];
    struct net_target target;
    struct error doubt;

    text_format(text, sizeof text, "%s:%u", page->host, page->port);
    bool is_known = net_target_parse(slice_of(text), &target, &doubt) == 0;
    for (struct net_rule *rule = s->net.deny.items; rule < s->net.deny.items + s->net.deny.len; rule++)
        if (rule->origin.layer == LAYER_MANAGED && !rule->scope &&
            (!is_known || net_rules_reach(&(struct net_rules){ rule, 1 }, &target)))
            return &rule->origin;
    return NULL;
}

/* If the managed policy forbids the page, its host, or the port that it needs, it has been refused. */
static bool passes_ceilings(struct opening *o)
{
    const struct setting *s = o->run->setting;
    uint16_t port = port_to_publish(o);
    const struct origin *by;

    if ((by = managed_forbids_page(s->managed, &o->page)))
        managed_deny(by, "desktop.open", &o->decision);
    else if ((by = denies_host(s, &o->page)))
        managed_deny(by, "network.deny", &o->decision);
    else if (port && (by = ceilings_forbid_port(&s->net.ceilings, KEY_PUBLISH, port)))
        managed_deny(by, "network.publish", &o->decision);
    if (by)
        refuse(o, NULL);
    return !by;
}

static void open_page(struct opening *o)
{
    struct error err;

    if (!passes_rules(o, true))
        return;
    o->decision.allow = true;
    o->decision.cure[0] = '\0';
    if (let_callback_in(o, &err) < 0 || record_decision(&o->run->record, &o->decision, &err) < 0 ||
        errand_start(start_browser, o, o->client, &err) < 0)
        refuse(o, err.text);
}

static void not_agreed(struct opening *o, const char *because)
{
    char reason[200];

    text_format(reason, sizeof reason, "%s, and %s",
                o->leads_elsewhere ? "the page that its redirect_uri names is not listed in desktop.open"
                                   : "it is not a listed login page",
                because);
    refuse(o, reason);
}

/* Asks for the same URL share the answer, but one yes opens one page: the first ask's. */
static void answered(void *owner, uint64_t cookie, enum answer answer, const char *reason)
{
    AUTO(opening) o = owner;

    (void)cookie;
    text_format(o->decision.rule, sizeof o->decision.rule, "a question");
    if (answer == ANSWER_NO)
        not_agreed(o, reason);
    else if (o->merged)
        desk_reply(o->client, true, "");
    else
        open_page(o);
}

static int ask(struct opening *o, struct error *err)
{
    uint16_t port = port_to_publish(o);
    char detail[HOST_NAME_BYTES + 200];

    text_format(detail, sizeof detail, "%s gets the whole URL, with your browser's logins.", o->page.host);
    size_t len = strlen(detail);
    if (port != 0)
        text_format(detail + len, sizeof detail - len, " Port %u of the sandbox goes on your loopback %s.",
                    port, o->page.loopback ? "for the rest of the run" : "for ten minutes");
    int result = asking_ask(&o->run->asking,
                            &(struct ask){ "Open this page in your browser?", buf_text(&o->url), detail,
                                           buf_text(&o->url), OFFER_ONCE, ASKING_SECONDS, answered, o,
                                           .kind = "open" },
                            err);
    o->merged = result == ASKING_MERGED;
    return result;
}

static bool is_within_rate(struct run *r)
{
    int64_t now = clock_ms(), *oldest = &r->browser.free_at[r->browser.opened % COUNT(r->browser.free_at)];

    if (*oldest > now)
        return false;
    *oldest = now + RATE_MS;
    r->browser.opened++;
    return true;
}

static int read_page(struct opening *o, struct slice text, struct error *err)
{
    AUTO_BUF target = BUF_INIT(o->url.max);
    struct decision *d = &o->decision;

    if (page_parse(text, &o->page, err) < 0)
        return err->code;
    page_format(&o->page, true, &o->url);
    if (buf_check(&o->url, err) < 0 || page_parse(buf_slice(&o->url), &o->page, err) < 0)
        return err->code;
    page_format(&o->page, false, &target);
    text_format(d->target, sizeof d->target, "%s", buf_text(&target));
    if (target.len < sizeof d->target && !slice_has(o->page.path, '*'))
        text_format(d->cure, sizeof d->cure, "desktop: {open: [\"%s\"]}", d->target);
    return 0;
}

void run_browser_open(struct run *r, struct slice url, int client)
{
    AUTO(opening) o = r->browser.waiting < OPENINGS_MAX ? calloc(1, sizeof *o) : NULL;
    char origin[ORIGIN_TEXT_MAX];
    struct error err;

    if (!o) {
        desk_reply(client, false, "Too many pages are waiting to be opened.\n");
        return;
    }
    r->browser.waiting++;
    *o = (struct opening){ r, fcntl(client, F_DUPFD_CLOEXEC, 0), BUF_INIT(3 * (size_t)PAGE_BYTES_MAX),
                           .decision = { .kind = "open", .target = "a URL", .rule = "desktop.open" } };
    if (read_page(o, url, &err) < 0) {
        refuse(o, err.text);
        return;
    }
    if (!passes_ceilings(o) || !passes_rules(o, false))
        return;

    const struct entry *listed = desktop_lists(&r->setting->policy, &o->page);
    o->leads_elsewhere = listed && desktop_leads_elsewhere(&r->setting->policy, &o->page);
    if (o->leads_elsewhere) {
        listed = NULL;
        o->decision.cure[0] = '\0';
    }
    if (listed && is_within_rate(r)) {
        text_format(o->decision.rule, sizeof o->decision.rule, "open: %s (%s)", listed->text,
                    origin_text(listed->origin, origin));
        open_page(o);
    } else if (listed) {
        o->decision.cure[0] = '\0';
        refuse(o, "too many pages have been opened in the last minute");
    } else if (ask(o, &err) < 0) {
        not_agreed(o, err.text);
    } else {
        (void)MOVE(o);
    }
}
