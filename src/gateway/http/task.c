#include "gateway/http/task.h"

/* libuv does not sleep while an idle handle is active, whatever that does. */
static void stay_awake(uv_idle_t *handle)
{
    (void)handle;
}

static void run_all(uv_check_t *handle)
{
    struct tasks *all = handle->data;

    for (struct task *t; (t = TAILQ_FIRST(&all->woken));) {
        task_cancel(t);
        t->run(t->owner);
    }
    (void)uv_idle_stop(&all->no_sleep);
}

void tasks_init(struct tasks *all, uv_loop_t *loop)
{
    TAILQ_INIT(&all->woken);
    (void)uv_idle_init(loop, &all->no_sleep);
    (void)uv_check_init(loop, &all->after_poll);
    all->after_poll.data = all;
    (void)uv_check_start(&all->after_poll, run_all);
}

void task_wake(void *task)
{
    struct task *t = task;

    if (!t || t->woken)
        return;
    t->woken = true;
    TAILQ_INSERT_TAIL(&t->all->woken, t, link);
    (void)uv_idle_start(&t->all->no_sleep, stay_awake);
}

void task_cancel(struct task *t)
{
    if (t->woken)
        TAILQ_REMOVE(&t->all->woken, t, link);
    t->woken = false;
}
