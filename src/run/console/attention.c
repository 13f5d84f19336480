/* Gets the user's attention during a run: joins the questions, the prompt and the notices to the loop. */
#include "run/state.h"

#include <stdlib.h>

#include "base/clock.h"
#include "policy/desktop.h"
#include "run/console/errand.h"
#include "run/host_program.h"
#include "run/say.h"

enum { RING_MS = 10 * 1000, REMIND_MS = 1000 }; /* between two of each */

static void notify_desktop(const void *argument, int fd)
{
    const struct run *r = argument;
    const struct query *q = asking_at(&r->asking, 0);
    AUTO_BUF body = BUF_INIT(16 * KIB);
    AUTO_BUF ignored = BUF_INIT(16 * KIB);
    struct error no_desktop;

    (void)fd;
    buf_printf(&body, "%s ", q->title);
    for (const char *c = q->subject; *c && body.len < 300; c++) /* a body may hold markup and C's escapes */
        buf_printf(&body, strchr("<>&\\", *c) ? "&#%d;" : "%c", *c);

    const char *argv[] = { "notify-send", "--app-name=paddock", "--", "paddock has a question",
                           buf_text(&body) };
    struct host_call call = { .argv = { argv, COUNT(argv) }, .output = &ignored };
    if (host_program_run(&(struct host){ r->setting, &r->plan }, &call, &no_desktop) < 0)
        return; /* the terminal has been told too */
}

/* This one also works over SSH. Terminals that know several would show each, so only one is sent. */
static void notify_terminal(struct terminal *t)
{
    const char *given = getenv("TERM"), *type = given ? given : "";
    bool by_777 = text_starts(type, "foot") || text_starts(type, "rxvt") || getenv("VTE_VERSION") ||
                  getenv("WT_SESSION") || getenv("KONSOLE_VERSION");
    const char *how = strstr(type, "kitty") ? "99;;" : by_777 ? "777;notify;paddock;" : "9;";
    bool wrapped = getenv("TMUX");

    terminal_show(t, "\a");
    buf_printf(&t->outward, "%s\x1b]%spaddock has a question\a%s", wrapped ? "\x1bPtmux;\x1b" : "", how,
               wrapped ? "\x1b\\" : "");
}

static void name_the_key(struct run *r, const struct query *q)
{
    char line[200];

    text_format(line, sizeof line, "paddock: press Ctrl-%c to answer: %s", TERMINAL_KEY, q->title);
    notices_add(&r->notices, line, false);
    r->announced.reminded_at = clock_ms();
}

/* A full-screen command soon draws over a notice. Returns the longest wait, or -1. */
static int remind(struct run *r)
{
    const struct terminal *t = &r->terminal;

    if (!t->reserving || t->lent || !t->filter.modes.alternate)
        return -1;
    if (clock_ms() - r->announced.reminded_at >= REMIND_MS)
        name_the_key(r, asking_at(&r->asking, 0));
    return REMIND_MS;
}

/* Questions that come close together are announced as one. Returns the longest wait, or -1. */
static int announce(struct run *r)
{
    const struct query *q = NULL;
    struct error unsent;

    for (size_t n = 0; asking_at(&r->asking, n); n++)
        q = asking_at(&r->asking, n);
    if (!q || q->id <= r->announced.id || r->options->attended) /* an owner has its own ways */
        return -1;
    if (r->terminal.lent) { /* the user is there, and will be shown it */
        r->announced.id = q->id;
        return -1;
    }

    int64_t now = clock_ms();
    if (now < r->announced.quiet_until && q != asking_at(&r->asking, 0))
        return (int)(r->announced.quiet_until - now);
    r->announced.id = q->id;
    if (r->prompt.attends)
        name_the_key(r, q);
    if (now < r->announced.quiet_until)
        return -1;
    r->announced.quiet_until = now + RING_MS;
    if (r->prompt.attends)
        notify_terminal(&r->terminal);
    return errand_start(notify_desktop, r, -1, &unsent) < 0 ? -1 : 0;
}

/* Otherwise a program that waits for the terminal's answer would hang with no explanation. */
static void mention_removal(struct run *r)
{
    const char *purpose = r->terminal.filter.removed;
    struct error unlogged;
    char text[200];

    if (!purpose || r->announced.removal)
        return;
    r->announced.removal = true;
    text_format(text, sizeof text, "removed the command's request that the terminal %s", purpose);
    if (record_event(&r->record, "terminal", text, &unlogged) < 0)
        say("%s", unlogged.text);
}

void run_attention_start(struct run *r)
{
    r->terminal.filter.clipboard_reads =
        policy_choice(&r->setting->policy, KEY_CLIPBOARD)->number == CLIPBOARD_READ;
    r->prompt = (struct prompt){ .terminal = &r->terminal, .asking = &r->asking };
    notices_open(&r->notices, &r->terminal);
}

int run_attention_turn(struct run *r)
{
    int wait = asking_expire(&r->asking);

    wait = clock_sooner(wait, prompt_turn(&r->prompt));
    if (r->prompt.mute)
        say("this terminal does not report its cursor's position, so a question cannot be answered on it");
    r->prompt.mute = false;
    wait = clock_sooner(wait, announce(r));
    wait = clock_sooner(wait, remind(r));
    mention_removal(r);
    return clock_sooner(wait, notices_turn(&r->notices));
}

void run_attention_finish(struct run *r)
{
    asking_close(&r->asking);
    mention_removal(r);
    notices_close(&r->notices);
}
