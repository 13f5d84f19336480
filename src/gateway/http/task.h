/* task: work that is to be done before the event loop next sleeps.
 *
 * The parts of inspection never call each other back. They change what they share and wake the other's
 * task. So no function is entered twice, nothing is freed under a caller, and writes go out in batches.
 *
 * Invariant: tasks run in the order in which they were woken, and none after task_cancel. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct tasks {
    TAILQ_HEAD(, task) woken;
    uv_check_t after_poll;
    uv_idle_t no_sleep;
};

struct task {
    struct tasks *all;
    void (*run)(void *owner);
    void *owner;

    /* Private. */
    TAILQ_ENTRY(task) link;
    bool woken;
};

void tasks_init(struct tasks *all, uv_loop_t *loop);

/* Takes a struct task, or NULL. It has this type so that a watch or a timer can call it. */
void task_wake(void *task);

void task_cancel(struct task *t);
