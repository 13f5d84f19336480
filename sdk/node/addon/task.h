/* task: one call of libpaddock that may wait, made on a thread of its own, and the promise of its result.
 *
 * Not on libuv's pool: a few commands that run for long would use that up. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define NAPI_VERSION 8
#include <node_api.h>
#include <paddock.h>

/* A sandbox or a process. JavaScript holds one reference, and so does each task that uses it. */
struct handle {
    atomic_int references;
    struct paddock_sandbox *sandbox;
    struct paddock_process *process;
};

void handle_drop(struct handle *h);

/* It owns all that it points to. */
struct task {
    int (*call)(struct task *t);                        /* on the thread */
    napi_value (*result)(napi_env env, struct task *t); /* afterwards, if that worked; may be NULL */

    struct handle *subject;
    struct paddock_policy *policy;
    struct paddock_command *command;
    char *text;
    int number;

    struct handle *made;
    struct paddock_event *event;
    struct paddock_error error;

    /* Private. */
    napi_deferred promise;
    napi_threadsafe_function wake; /* NULL once JavaScript has gone, as when a worker ends */
    pthread_mutex_t lock;          /* for `wake` */
    atomic_int references;
};

/* Takes what `order` points to, and returns the promise. If an exception is pending, it only frees. */
napi_value task_start(napi_env env, struct task order);
