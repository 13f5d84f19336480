/* The description of a command. */
#include "lib/private.h"

static void add(struct paddock_command *c, struct strings *list, const char *text)
{
    struct error err;

    if (strings_add(c->arena, list, text, &err) < 0)
        stick(&c->failure, err.code, "%s", err.text);
}

struct paddock_command *paddock_command_new(const char *const *argv)
{
    AUTO(arena) a = arena_new();
    struct paddock_command *c = a ? arena_alloc(a, sizeof *c) : NULL;

    if (!c)
        return NULL;
    *c = (struct paddock_command){ MOVE(a), .directory = "",
                                   .sources = { PADDOCK_NULL, PADDOCK_NULL, PADDOCK_NULL }, .rows = 24,
                                   .columns = 80 };
    if (!argv || !*argv)
        stick(&c->failure, -EINVAL, "the command has no program");
    for (; argv && *argv; argv++)
        add(c, &c->argv, arena_copy(c->arena, slice_of(*argv)));
    return c;
}

void paddock_command_free(struct paddock_command *c)
{
    if (c)
        arena_free(c->arena);
}

void paddock_command_set_directory(struct paddock_command *c, const char *path)
{
    if (c)
        c->directory = keep_text(c->arena, &c->failure, "the directory", path);
}

void paddock_command_set_variable(struct paddock_command *c, const char *name, const char *value)
{
    if (c && (!name || !*name || strchr(name, '=') || !value))
        stick(&c->failure, -EINVAL, "a variable needs a name without \"=\", and a value");
    else if (c)
        add(c, &c->variables, arena_printf(c->arena, "%s=%s", name, value));
}

void paddock_command_set_stream(struct paddock_command *c, int stream, int source)
{
    if (c &&
        (stream < 0 || stream >= STREAMS || (source < 0 && (source < PADDOCK_PTY || source > PADDOCK_NULL))))
        stick(&c->failure, -EINVAL, "stream %d cannot be set to %d", stream, source);
    else if (c)
        c->sources[stream] = source;
}

void paddock_command_set_size(struct paddock_command *c, unsigned rows, unsigned columns)
{
    if (!c)
        return;
    if (rows > UINT16_MAX || columns > UINT16_MAX)
        stick(&c->failure, -EINVAL, "no terminal has %u rows and %u columns", rows, columns);
    c->rows = (uint16_t)rows;
    c->columns = (uint16_t)columns;
}
