/* state: a run in progress. Private to the supervisor. */
#pragma once

#include "run/desk.h"
#include "run/record.h"
#include "run/run.h"
#include "run/terminal.h"
#include "run/watch.h"
#include "sandbox/linux/spawn.h"

struct run {
    struct setting *setting;
    const struct options *options;
    char id[RUN_ID_CHARS + 1];
    struct strings programs;
    struct plan plan;

    struct helper init, gateway; /* a channel of -1: there is none */
    int signals;                 /* a signalfd */
    int storeroom, home_lock;
    struct terminal terminal;
    struct record record;
    struct denials denials;
    struct desk desk;
    struct watch watch;

    bool asked_to_stop; /* we have passed on a SIGTSTP */
    int stopped_by;     /* the signal that stopped the command, until that is dealt with */
    int exec_errno;
    bool ended;
    int status;
};

/* start.c: up to the command's first instruction. */
MUST_USE int run_start(struct run *r, struct error *err);

/* supervise.c: from there to its end. */
MUST_USE int run_catch_signals(struct run *r, struct error *err);
MUST_USE int run_supervise(struct run *r, struct error *err);

/* gateway.c: the supervisor's side of the network. */
MUST_USE int run_gateway_start(struct run *r, struct error *err);
MUST_USE int run_gateway_take(struct run *r, struct msg socket, struct error *err);
MUST_USE int run_gateway_await(struct run *r, struct error *err);
void run_gateway_listen(struct run *r);
void run_gateway_finish(struct run *r);
