/* libpaddock's calls, for JavaScript. src/native.ts has their types, and is their only caller.
 *
 * A helper that cannot read an argument throws, and returns NULL or 0. task_start then starts nothing. */
#include "task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

struct arguments {
    napi_value at[4];
};

static struct arguments arguments_of(napi_env env, napi_callback_info info)
{
    struct arguments a = { { NULL } };
    size_t count = sizeof a.at / sizeof(napi_value);

    napi_get_cb_info(env, info, &count, a.at, NULL, NULL);
    return a;
}

static void *refuse(napi_env env, const char *why)
{
    napi_throw_type_error(env, "ERR_INVALID_ARG_VALUE", why);
    return NULL;
}

static void *allocate(napi_env env, size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        napi_throw_error(env, "ENOMEM", "out of memory");
    return memory;
}

static int number_of(napi_env env, napi_value value)
{
    int32_t number = 0;

    if (napi_get_value_int32(env, value, &number) != napi_ok)
        refuse(env, "a number was expected");
    return number;
}

static char *text_of(napi_env env, napi_value value)
{
    size_t len;

    if (napi_get_value_string_utf8(env, value, NULL, 0, &len) != napi_ok)
        return refuse(env, "a string was expected");

    char *text = allocate(env, len + 1);
    if (!text ||
        (napi_get_value_string_utf8(env, value, text, len + 1, NULL) == napi_ok && strlen(text) == len))
        return text;
    free(text);
    return refuse(env, "a string may not hold a NUL");
}

static uint32_t length_of(napi_env env, napi_value array)
{
    uint32_t len = 0;

    if (napi_get_array_length(env, array, &len) != napi_ok)
        refuse(env, "an array was expected");
    return len;
}

static napi_value item_of(napi_env env, napi_value array, uint32_t n)
{
    napi_value item = NULL;

    napi_get_element(env, array, n, &item);
    return item;
}

#define AUTO_WORDS __attribute__((cleanup(words_free))) char **

static void words_free(char ***words)
{
    for (char **word = *words; word && *word; word++)
        free(*word);
    free(*words);
}

static char **words_of(napi_env env, napi_value array)
{
    uint32_t len = length_of(env, array);
    char **words = allocate(env, (len + (size_t)1) * sizeof *words);

    for (uint32_t i = 0; words && i < len; i++) {
        if (!(words[i] = text_of(env, item_of(env, array, i)))) {
            words_free(&words);
            return NULL;
        }
    }
    return words;
}

/* A row is the name of a setter, and its arguments. */
static bool is_row(char **row, const char *setter)
{
    return row && row[0] && strcmp(row[0], setter) == 0;
}

static struct paddock_policy *policy_of(napi_env env, napi_value rows)
{
    struct paddock_policy *p = paddock_policy_new();

    for (uint32_t i = 0, len = length_of(env, rows); i < len; i++) {
        AUTO_WORDS row = words_of(env, item_of(env, rows, i));
        if (is_row(row, "option") && row[1])
            paddock_policy_add_option(p, row[1], row[2]);
        else if (is_row(row, "text"))
            paddock_policy_add_text(p, row[1]);
        else if (is_row(row, "directory"))
            paddock_policy_set_directory(p, row[1]);
        else if (is_row(row, "supervisor"))
            paddock_policy_set_supervisor(p, row[1]);
        else if (is_row(row, "environment"))
            paddock_policy_set_environment(p, (const char *const *)row + 1);
        else if (is_row(row, "asking"))
            paddock_policy_set_asking(p, 1);
        else
            refuse(env, "a policy has no such setting");
    }
    return p;
}

/* `numbers` are the three streams, and the rows and columns. */
static struct paddock_command *command_of(napi_env env, napi_value rows, napi_value numbers)
{
    AUTO_WORDS argv = words_of(env, item_of(env, rows, 0));
    struct paddock_command *c = paddock_command_new((const char *const *)argv);

    for (uint32_t i = 1, len = length_of(env, rows); i < len; i++) {
        AUTO_WORDS row = words_of(env, item_of(env, rows, i));
        if (is_row(row, "variable") && row[1])
            paddock_command_set_variable(c, row[1], row[2]);
        else if (is_row(row, "directory"))
            paddock_command_set_directory(c, row[1]);
        else
            refuse(env, "a command has no such setting");
    }
    for (int stream = 0; stream < 3; stream++)
        paddock_command_set_stream(c, stream, number_of(env, item_of(env, numbers, (uint32_t)stream)));
    paddock_command_set_size(c, (unsigned)number_of(env, item_of(env, numbers, 3)),
                             (unsigned)number_of(env, item_of(env, numbers, 4)));
    return c;
}

static struct handle *handle_new(napi_env env)
{
    struct handle *h = allocate(env, sizeof *h);

    if (h)
        h->references = 1;
    return h;
}

/* A new reference, or NULL if JavaScript has released its own. */
static struct handle *handle_of(napi_env env, napi_value value)
{
    struct handle *h;

    if (napi_unwrap(env, value, (void **)&h) != napi_ok)
        return NULL;
    h->references++;
    return h;
}

/* When a worker ends with a sandbox open. Stopping it ends the tasks that wait on it. */
static void abandon(napi_env env, void *handle, void *hint)
{
    struct handle *h = handle;

    (void)env, (void)hint;
    if (h->sandbox)
        (void)paddock_stop(h->sandbox, 0, NULL);
    handle_drop(h);
}

static void set_text(napi_env env, napi_value object, const char *name, const char *text)
{
    napi_value value = NULL;

    napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &value);
    napi_set_named_property(env, object, name, value);
}

static napi_value number_new(napi_env env, int number)
{
    napi_value value = NULL;

    napi_create_int32(env, number, &value);
    return value;
}

static napi_value give_handle(napi_env env, struct task *t)
{
    static const char *const streams[] = { "stdin", "stdout", "stderr" };
    struct handle *h = t->made;
    napi_value object = NULL;

    napi_create_object(env, &object);
    if (napi_wrap(env, object, h, abandon, NULL, NULL) != napi_ok)
        return object;
    t->made = NULL;
    if (h->sandbox)
        set_text(env, object, "id", paddock_id(h->sandbox));
    for (int stream = 0; h->process && stream < 3; stream++) {
        int fd = paddock_process_take_stream(h->process, stream);
        if (fd >= 0)
            (void)fcntl(fd, F_SETFL, O_NONBLOCK);
        napi_set_named_property(env, object, streams[stream], number_new(env, fd));
    }
    return object;
}

static napi_value give_event(napi_env env, struct task *t)
{
    napi_value pair = NULL, fields = NULL;
    const char *name;

    napi_create_object(env, &fields);
    for (size_t n = 0; (name = paddock_event_field_name(t->event, n)); n++)
        set_text(env, fields, name, paddock_event_field(t->event, name));
    napi_create_array(env, &pair);
    napi_set_element(env, pair, 0, number_new(env, (int)paddock_event_kind(t->event)));
    napi_set_element(env, pair, 1, fields);
    return pair;
}

static napi_value give_number(napi_env env, struct task *t)
{
    return number_new(env, t->number);
}

static int call_too_late(struct task *t)
{
    t->error = (struct paddock_error){ -ESRCH, "the sandbox has ended" };
    return -ESRCH;
}

static int call_check(struct task *t)
{
    return paddock_policy_check(t->policy, &t->error);
}

static int call_consult(struct task *t)
{
    return paddock_policy_decide(t->policy, (enum paddock_action)t->number, t->text, &t->event, &t->error);
}

static int call_open(struct task *t)
{
    return paddock_open(t->policy, &t->made->sandbox, &t->error);
}

static int call_decide(struct task *t)
{
    return paddock_decide(t->subject->sandbox, (enum paddock_action)t->number, t->text, &t->event, &t->error);
}

static int call_next_event(struct task *t)
{
    return paddock_next_event(t->subject->sandbox, -1, &t->event, &t->error);
}

static int call_answer(struct task *t)
{
    return paddock_answer(t->subject->sandbox, t->text, (enum paddock_reply)t->number, &t->error);
}

static int call_stop(struct task *t)
{
    return paddock_stop(t->subject->sandbox, (unsigned)t->number, &t->error);
}

static int call_spawn(struct task *t)
{
    return paddock_spawn(t->subject->sandbox, t->command, &t->made->process, &t->error);
}

static int call_wait(struct task *t)
{
    return paddock_process_wait(t->subject->process, -1, &t->number, &t->error);
}

/* A letter for each argument: handle, policy, number, text, or command, which takes two. */
static const struct call {
    const char *name, *takes;
    int (*call)(struct task *t);
    napi_value (*result)(napi_env env, struct task *t);
} calls[] = {
    { "check", "p", call_check, NULL },
    { "consult", "pnt", call_consult, give_event },
    { "open", "p", call_open, give_handle },
    { "decide", "hnt", call_decide, give_event },
    { "nextEvent", "h", call_next_event, give_event },
    { "answer", "htn", call_answer, NULL },
    { "stop", "hn", call_stop, NULL },
    { "spawn", "hc", call_spawn, give_handle },
    { "wait", "h", call_wait, give_number },
};

static napi_value start(napi_env env, napi_callback_info info)
{
    struct arguments a = arguments_of(env, info);
    const struct call *c;

    if (napi_get_cb_info(env, info, NULL, NULL, NULL, (void **)&c) != napi_ok)
        return NULL;

    struct task t = { c->call, c->result, .made = c->result == give_handle ? handle_new(env) : NULL };
    for (size_t i = 0; c->takes[i]; i++) {
        if (c->takes[i] == 'h')
            t.subject = handle_of(env, a.at[i]);
        else if (c->takes[i] == 'p')
            t.policy = policy_of(env, a.at[i]);
        else if (c->takes[i] == 'n')
            t.number = number_of(env, a.at[i]);
        else if (c->takes[i] == 't')
            t.text = text_of(env, a.at[i]);
        else
            t.command = command_of(env, a.at[i], a.at[i + 1]);
    }
    if (c->takes[0] == 'h' && !t.subject)
        t.call = call_too_late;
    return task_start(env, t);
}

static napi_value send_signal(napi_env env, napi_callback_info info)
{
    struct arguments a = arguments_of(env, info);
    int number = number_of(env, a.at[1]), to_group = number_of(env, a.at[2]);
    struct handle *h = handle_of(env, a.at[0]);

    int r = h ? (to_group ? paddock_process_signal_group : paddock_process_signal)(h->process, number, NULL)
              : -ESRCH;
    handle_drop(h);
    return number_new(env, r);
}

static napi_value resize(napi_env env, napi_callback_info info)
{
    struct arguments a = arguments_of(env, info);
    struct winsize size = { (uint16_t)number_of(env, a.at[1]), (uint16_t)number_of(env, a.at[2]), 0, 0 };

    (void)ioctl(number_of(env, a.at[0]), TIOCSWINSZ, &size);
    return NULL;
}

static napi_value release(napi_env env, napi_callback_info info)
{
    void *h;

    if (napi_remove_wrap(env, arguments_of(env, info).at[0], &h) == napi_ok)
        handle_drop(h);
    return NULL;
}

static void add_function(napi_env env, napi_value exports, const char *name, napi_callback function,
                         const void *data)
{
    napi_value value = NULL;

    napi_create_function(env, name, NAPI_AUTO_LENGTH, function, (void *)data, &value);
    napi_set_named_property(env, exports, name, value);
}

NAPI_MODULE_INIT()
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        add_function(env, exports, calls[i].name, start, &calls[i]);
    add_function(env, exports, "signal", send_signal, NULL);
    add_function(env, exports, "resize", resize, NULL);
    add_function(env, exports, "release", release, NULL);
    set_text(env, exports, "version", paddock_version());
    return exports;
}
