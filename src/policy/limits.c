#include "policy/limits.h"

#include <limits.h>

#include "base/text.h"

enum { KERNEL_PIDS_MAX = 4 * 1024 * 1024 };

struct quantity {
    struct {
        const char *suffixes; /* separated by spaces */
        uint64_t factor;
    } units[4];
    uint64_t least, most;
    const char *advice;
};

/* Such as 8 or 1.5, in thousandths. */
static bool parse_decimal(struct slice text, uint64_t *ret)
{
    struct slice whole = text, decimals = slice_of("0");
    uint64_t units, fraction;

    if (slice_cut(&text, '.', &whole))
        decimals = text;
    if (!slice_to_u64(whole, &units) || units > UINT_MAX || decimals.len > 3 ||
        !slice_to_u64(decimals, &fraction))
        return false;
    for (size_t i = decimals.len; i < 3; i++)
        fraction *= 10;
    *ret = units * 1000 + fraction;
    return true;
}

static int check(const struct quantity *q, struct entry *e, struct error *err)
{
    size_t digits = strspn(e->text, "0123456789.");
    const char *suffix = e->text + digits;
    uint64_t thousandths, value;

    e->number = UINT_MAX;
    if (text_is(e->text, "unlimited"))
        return 0;
    for (size_t i = 0; i < COUNT(q->units) && q->units[i].suffixes; i++) {
        if (!(*suffix ? text_among(suffix, q->units[i].suffixes) : !*q->units[i].suffixes) ||
            !parse_decimal(slice_from(e->text, digits), &thousandths) ||
            __builtin_mul_overflow(thousandths, q->units[i].factor, &value))
            continue;
        value /= 1000;
        if (value >= q->least && value <= q->most) {
            e->number = (unsigned)value;
            return 0;
        }
    }
    return error_set(err, -EINVAL, "\"%.80s\" will not do as this limit. Write %s, or unlimited", e->text,
                     q->advice);
}

int limits_check_size(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity size = {
        { { "K k KB KiB", 1 }, { "M m MB MiB", KIB }, { "G g GB GiB", MIB }, { "T t TB TiB", KIB * MIB } },
        KIB,
        UINT_MAX - 1,
        "a size with its unit, such as 512M or 8G, from 1M to under 4T"
    };

    (void)a;
    return check(&size, e, err);
}

int limits_check_count(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity count = {
        { { "", 1 } }, 1, KERNEL_PIDS_MAX, "a whole number, such as 2048"
    };

    (void)a;
    if (strchr(e->text, '.'))
        return error_set(err, -EINVAL, "\"%.80s\" is not %s", e->text, count.advice);
    return check(&count, e, err);
}

int limits_check_cpus(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity cpus = {
        { { "", 1000 } }, 10, 100000000, "a number of processors, such as 4 or 0.5, from 0.01 up"
    };

    (void)a;
    return check(&cpus, e, err);
}

int limits_check_time(struct arena *a, struct entry *e, struct error *err)
{
    static const struct quantity time = { { { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 } },
                                          1,
                                          UINT_MAX - 1,
                                          "a time with one unit, such as 90s, 45m, 1.5h or 2d" };

    (void)a;
    return check(&time, e, err);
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
