#include "task.h"

#include <stdlib.h>
#include <string.h>

void handle_drop(struct handle *h)
{
    if (!h || --h->references > 0)
        return;
    paddock_process_free(h->process);
    paddock_close(h->sandbox);
    free(h);
}

static void release_parts(const struct task *t)
{
    handle_drop(t->subject);
    handle_drop(t->made);
    paddock_policy_free(t->policy);
    paddock_command_free(t->command);
    paddock_event_free(t->event);
    free(t->text);
}

static void task_drop(struct task *t)
{
    if (--t->references > 0)
        return;
    release_parts(t);
    (void)pthread_mutex_destroy(&t->lock);
    free(t);
}

/* An Error with a `code` such as "ENOENT", and an `errno`, as Node's own have. */
static napi_value error_new(napi_env env, const struct paddock_error *e)
{
    const char *name = strerrorname_np(-e->code);
    napi_value code = NULL, message = NULL, number = NULL, error = NULL;

    napi_create_string_utf8(env, name ? name : "UNKNOWN", NAPI_AUTO_LENGTH, &code);
    napi_create_string_utf8(env, e->message, NAPI_AUTO_LENGTH, &message);
    napi_create_int32(env, e->code, &number);
    napi_create_error(env, code, message, &error);
    napi_set_named_property(env, error, "errno", number);
    return error;
}

static void settle(napi_env env, napi_value function, void *context, void *task)
{
    struct task *t = task;
    napi_value nothing = NULL;

    (void)function, (void)context;
    if (!env)
        return;
    napi_get_undefined(env, &nothing);
    if (t->error.code < 0)
        napi_reject_deferred(env, t->promise, error_new(env, &t->error));
    else
        napi_resolve_deferred(env, t->promise, t->result ? t->result(env, t) : nothing);
}

static void forget(napi_env env, void *task, void *hint)
{
    struct task *t = task;

    (void)env, (void)hint;
    (void)pthread_mutex_lock(&t->lock);
    t->wake = NULL;
    (void)pthread_mutex_unlock(&t->lock);
    task_drop(t);
}

static void finish(struct task *t)
{
    (void)pthread_mutex_lock(&t->lock);
    if (t->wake && napi_call_threadsafe_function(t->wake, t, napi_tsfn_nonblocking) != napi_closing)
        napi_release_threadsafe_function(t->wake, napi_tsfn_release);
    (void)pthread_mutex_unlock(&t->lock);
    task_drop(t);
}

static void *work(void *task)
{
    struct task *t = task;

    t->error.code = t->call(t);
    finish(t);
    return NULL;
}

napi_value task_start(napi_env env, struct task order)
{
    struct task *t = malloc(sizeof *t);
    napi_value name = NULL, promise = NULL;
    bool thrown = true;
    pthread_t thread;

    order.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    order.references = 2; /* the thread's, and JavaScript's */
    if (t)
        *t = order;
    napi_is_exception_pending(env, &thrown);
    if (thrown || !t || napi_create_promise(env, &t->promise, &promise) != napi_ok ||
        napi_create_string_utf8(env, "paddock", NAPI_AUTO_LENGTH, &name) != napi_ok ||
        napi_create_threadsafe_function(env, NULL, NULL, name, 0, 1, t, forget, NULL, settle, &t->wake) !=
            napi_ok) {
        release_parts(&order);
        free(t);
        napi_throw_error(env, "ENOMEM", "out of memory"); /* unless another is pending */
        return NULL;
    }

    int failure = pthread_create(&thread, NULL, work, t);
    if (failure == 0) {
        (void)pthread_detach(thread);
    } else {
        t->error = (struct paddock_error){ -failure, "cannot start a thread" };
        finish(t);
    }
    return promise;
}
