#include "base/shortage.h"

#include <stdatomic.h>
#include <string.h>

static atomic_uint count;
static atomic_int cause;

static void note(int code)
{
    cause = code;
    count++;
}

int shortage_note(int result)
{
    if (result < 0 && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
        note(errno);
    return result;
}

void shortage_note_memory(void)
{
    note(ENOMEM);
}

unsigned shortage_count(void)
{
    return count;
}

void shortage_forget(void)
{
    count = 0;
}

int shortage_check(unsigned since, struct error *err)
{
    char text[128];
    int code = cause;

    if (count == since)
        return 0;
    return error_set(err, -code, "%s%s", strerror_r(code, text, sizeof text),
                     code == EMFILE ? ". Raise the limit with ulimit -n" : "");
}

void shortage_mention(struct error *failure)
{
    struct error shortage;

    if (shortage_check(0, &shortage) < 0 && shortage.code != failure->code)
        failure->code = error_advise(failure, "The cause may be an earlier failure: %s", shortage.text);
}
