#include "policy/limits.h"

#include <limits.h>

#include "base/quantity.h"

enum { KERNEL_PIDS_MAX = 4 * 1024 * 1024 };

static int check(const struct quantity *q, const char *advice, struct entry *e, struct error *err)
{
    uint64_t value = UINT_MAX;

    if (!text_is(e->text, "unlimited") && !quantity_parse(q, e->text, &value))
        return error_set(err, -EINVAL, "\"%.80s\" will not do as this limit. Write %s, or unlimited", e->text,
                         advice);
    e->number = (unsigned)value;
    return 0;
}

int limits_check_size(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity kibibytes = {
        { { "K k KB KiB", 1 }, { "M m MB MiB", KIB }, { "G g GB GiB", MIB }, { "T t TB TiB", KIB * MIB } },
        KIB,
        UINT_MAX - 1
    };

    (void)a;
    return check(&kibibytes, "a size with its unit, such as 512M or 8G, from 1M to under 4T", e, err);
}

int limits_check_count(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity count = { { { "", 1 } }, 1, KERNEL_PIDS_MAX };
    static const char advice[] = "a whole number, such as 2048";

    (void)a;
    if (strchr(e->text, '.'))
        return error_set(err, -EINVAL, "\"%.80s\" is not %s", e->text, advice);
    return check(&count, advice, e, err);
}

int limits_check_cpus(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity thousandths = { { { "", 1000 } }, 10, 100000000 };

    (void)a;
    return check(&thousandths, "a number of processors, such as 4 or 0.5, from 0.01 up", e, err);
}

int limits_check_time(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    return check(&quantity_of_seconds, "a time with one unit, such as 90s, 45m, 1.5h or 2d", e, err);
}

static unsigned limit_of(const struct policy *p, enum key key)
{
    unsigned number = p->keys[key].len > 0 ? policy_choice(p, key)->number : UINT_MAX;

    return number == UINT_MAX ? 0 : number;
}

struct limits policy_limits(const struct policy *p)
{
    return (struct limits){ limit_of(p, KEY_MEMORY), limit_of(p, KEY_PROCESSES), limit_of(p, KEY_CPUS),
                            limit_of(p, KEY_TIME), limit_of(p, KEY_TMP) };
}
