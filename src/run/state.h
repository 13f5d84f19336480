/* state: a run in progress. Private to the supervisor. */
#pragma once

#include <time.h>

#include "run/aides/aide.h"
#include "run/console/notice.h"
#include "run/console/prompt.h"
#include "run/console/terminal.h"
#include "run/control/control.h"
#include "run/control/published.h"
#include "run/control/steering.h"
#include "run/credentials/logins.h"
#include "run/desk.h"
#include "run/guards/lapses.h"
#include "run/guards/sentry.h"
#include "run/guards/watch.h"
#include "run/owner/owner.h"
#include "run/record.h"
#include "run/run.h"
#include "run/trace.h"
#include "sandbox/linux/cgroup.h"
#include "sandbox/linux/spawn.h"

struct run {
    struct setting *setting;
    const struct options *options;
    char id[RUN_ID_CHARS + 1];
    struct strings programs;
    struct plan plan;

    struct helper init, gateway; /* a channel of -1: there is none */
    bool gateway_is_dismissed;
    int signals; /* a signalfd */
    int storeroom, home_lock, disk_lock;
    int alarms; /* an epoll set of the rules' alarms; -1 if there are none */
    struct {
        bool asked; /* for the authority */
        LIST(struct buf) contents;
    } trust;
    struct channel agent_line; /* to the gateway; -1 without an SSH agent */
    struct terminal terminal;
    struct record record;
    struct denials denials;
    struct desk desk;
    struct aides aides;
    struct asking asking;
    struct prompt prompt;
    struct notices notices;
    struct published published;
    struct steering steering;
    struct {
        uint32_t id;         /* of the latest question */
        int64_t quiet_until; /* the bell has just rung */
        int64_t reminded_at; /* of the key */
        bool removal;        /* the log says that the terminal's filter has removed something */
    } announced;
    struct {
        unsigned waiting, opened;
        int64_t free_at[5]; /* as many listed pages may be opened in a minute */
    } browser;
    struct {
        int64_t pressed;
        unsigned looks; /* at the clipboard, since then */
    } paste;
    struct control control;
    struct cgroup cgroup;
    int cgroup_procs; /* until init has it */
    struct logins logins;
    struct watch watch;
    struct sentry sentry;
    struct copies copies;
    struct lapses lapses;
    unsigned waits_to_cover; /* so far */
    struct channel usher;    /* -1 if nothing has a copy */
    struct trace *trace;     /* NULL without --trace-files */

    struct timespec began; /* just before the command did; zero until then */
    bool asked_to_stop;    /* we have passed on a SIGTSTP */
    int stopped_by;        /* the signal that stopped the command, until that is dealt with */
    struct {
        const char *why;             /* NULL until we end the run ourselves */
        int64_t time_up_at, kill_at; /* as clock_ms; 0 for never */
        bool timed_out, guest_is_told;
    } stop;
    int exec_errno;
    bool ended;
    int status;
};

/* start.c: up to the command's first instruction. */
MUST_USE int run_start(struct run *r, struct error *err);

/* For a step that needs the run's directory before the plan is finished. A second call does nothing. */
MUST_USE int run_open_record(struct run *r, struct error *err);

/* review.c: gives the layered mounts their layers, before init hears of them; and what the user should know.
 */
MUST_USE int run_review_prepare(struct run *r, struct error *err);
MUST_USE int run_review_record(const struct run *r, struct error *err); /* once the plan is finished */
void run_review_mention(const struct run *r);

/* After init has failed: if an overlay was the cause, puts the reason and the cure in `err`. */
bool run_review_diagnose(const struct run *r, struct error *err);

/* secrets.c: between planning and sending the plan. */
MUST_USE int run_bind_secrets(struct run *r, struct error *err);

/* The same file: replaces their values in a file that is to be shown inside. */
MUST_USE int run_scrub_secrets(struct run *r, struct slice *text, struct error *err);

/* copies.c: before init hears of the mounts, and before it hears of the covers. */
MUST_USE int run_copies_open(struct run *r, struct error *err);
MUST_USE int run_copies_make(struct run *r, struct error *err);

/* When the host may have changed something. `uncovered`: a cover is off, and the workload is frozen. */
void run_copies_follow(struct run *r, bool uncovered);
MUST_USE int run_copies_hear(struct run *r, struct error *err);

/* The sentry's hook: covers one more file or directory with a copy, now. What a directory holds is a change,
 * and the sentry empties the host's. Without a copy, it goes on sweeping. The usher does not learn of it. */
bool run_copies_offer(void *run, const char *path, const char *reason);

/* When nothing inside is alive: holds what has changed. */
MUST_USE bool run_copies_close(struct run *r); /* false: some are left for the aftermath to settle */

/* aws.c: for a secret that is an AWS key. `fetched` is empty if it comes from the environment. */
MUST_USE int run_bind_aws(struct run *r, const struct secret *s, struct slice fetched, struct error *err);

/* certificates.c: in steps, so that each overlaps another's work: once the plan is begun, once it is
 * finished, and once init has made the files. The last takes `store`. */
MUST_USE int run_certificates_ask(struct run *r, struct error *err);
MUST_USE int run_certificates_compose(struct run *r, struct error *err);
MUST_USE int run_certificates_install(struct run *r, int store, struct error *err);
void run_certificates_close(struct run *r);

/* proxy.c: once the plan is made. */
MUST_USE int run_proxy_announce(struct run *r, struct error *err);

/* agent.c: once the plan is made, and whenever the gateway asks. */
MUST_USE int run_agent_start(struct run *r, struct error *err);
MUST_USE int run_agent_connect(struct run *r, uint32_t client, struct error *err);

/* masks.c: once the plan is made, before the command starts, and after it has ended. */
MUST_USE int run_masks_remember(struct run *r, struct error *err);
void run_masks_mention(const struct run *r);
void run_masks_check_index(const struct run *r);

/* snapshot.c: just before the command starts. */
MUST_USE int run_snapshot(struct run *r, struct error *err);

/* rules.c: once the sandbox's files are in place; when an alarm is raised; and before the mounts go. */
MUST_USE int run_rules_start(struct run *r, struct error *err);
void run_rules_listen(struct run *r);
void run_rules_finish(struct run *r);

/* pending.c: last of all, once everything is held. */
void run_mention_pending(const struct run *r);

/* attention.c: before the command starts, in every turn of the loop, and once the terminal is closed.
 * The second returns the longest wait, or -1. */
void run_attention_start(struct run *r);
int run_attention_turn(struct run *r);
void run_attention_finish(struct run *r);

/* desktop.c: before the command starts. It hands the desk's requests to browser.c and paste.c. */
void run_desktop_start(struct run *r);
void run_browser_open(struct run *r, struct slice url, int client);
void run_paste(struct run *r, uint32_t part, int client);

/* hard_links.c: once the plan is finished, and before any cover is mounted. */
MUST_USE int run_hard_links_part(struct run *r, struct error *err);

/* dependencies.c: before the command starts, and after it has ended. */
void run_dependencies_before(struct run *r);
void run_dependencies_after(const struct run *r);

/* supervise.c: from there to its end. */
MUST_USE int run_supervise(struct run *r, struct error *err);

/* Puts back the covers that are off, and brings the copies up to date. */
MUST_USE int run_recover(struct run *r, struct error *err);

/* Stops every process inside until MSG_THAW. The run may turn out to have ended. */
MUST_USE int run_freeze(struct run *r, struct error *err);

/* If init is gone this does not fail, since reading its channel will say why. */
MUST_USE int run_tell_init(const struct run *r, enum msg_type type, int number, struct error *err);

/* limits.c: before the gateway is started; just before the command is; and while init still holds the mounts.
 */
MUST_USE int run_limits_prepare(struct run *r, struct error *err);
MUST_USE int run_limits_start(struct run *r, struct error *err);
void run_limits_finish(struct run *r);

/* stop.c: `why` goes to the log, and must last. The timeout is for poll. */
MUST_USE int run_stop(struct run *r, const char *why, uint32_t grace_s, struct error *err);
int run_stop_timeout(const struct run *r);
MUST_USE int run_stop_if_due(struct run *r, struct error *err);

/* gateway.c: the supervisor's side of the network. */
MUST_USE int run_gateway_start(struct run *r, struct error *err);
MUST_USE int run_gateway_take(struct run *r, struct msg socket, struct error *err);
MUST_USE int run_gateway_await(struct run *r, struct error *err);
void run_gateway_listen(struct run *r);
void run_gateway_retry(struct run *r);
void run_gateway_dismiss(struct run *r); /* lets it wind up ahead of run_gateway_finish */
void run_gateway_finish(struct run *r);
