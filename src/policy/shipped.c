#include "policy/shipped.h"

#include "base/text.h"
#include "policy/shipped_rows.h"

const struct shipped shipped_profiles[] = { SHIPPED_ROWS{ NULL } };

const struct shipped *shipped_named(const char *name)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (text_is(s->name, name))
            return s;
    return NULL;
}

const struct shipped *shipped_for_command(const char *command)
{
    for (const struct shipped *s = shipped_profiles; *command && s->name; s++)
        if (text_is(s->command, command))
            return s;
    return NULL;
}

const struct shipped *shipped_as_file(const char *file)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (text_is(s->file, file))
            return s;
    return NULL;
}
