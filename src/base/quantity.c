#include "base/quantity.h"

#include <limits.h>

#include "base/buf.h"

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

bool quantity_parse(const struct quantity *q, const char *text, uint64_t *ret)
{
    size_t digits = strspn(text, "0123456789.");
    const char *suffix = text + digits;
    uint64_t thousandths, value;

    for (size_t i = 0; i < COUNT(q->units) && q->units[i].suffixes; i++) {
        if (!(*suffix ? text_among(suffix, q->units[i].suffixes) : !*q->units[i].suffixes) ||
            !parse_decimal(slice_from(text, digits), &thousandths) ||
            __builtin_mul_overflow(thousandths, q->units[i].factor, &value) || value / 1000 < q->least ||
            value / 1000 > q->most)
            continue;
        *ret = value / 1000;
        return true;
    }
    return false;
}

const struct quantity quantity_of_seconds = { { { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 } },
                                              1,
                                              UINT_MAX - 1 };

int quantity_seconds(const char *text, uint64_t *ret, struct error *err)
{
    if (!quantity_parse(&quantity_of_seconds, text, ret))
        return error_set(err, -EINVAL,
                         "\"%.80s\" is not a time. Write it with one unit, such as 90s, 45m, 1.5h or 2d",
                         text);
    return 0;
}

int quantity_bytes(const char *text, uint64_t *ret, struct error *err)
{
    static const struct quantity size = { { { "", 1 },
                                            { "K k KB KiB", KIB },
                                            { "M m MB MiB", MIB },
                                            { "G g GB GiB", KIB * MIB },
                                            { "T t TB TiB", MIB * MIB } },
                                          1,
                                          UINT64_MAX / 1000 };

    if (!quantity_parse(&size, text, ret))
        return error_set(err, -EINVAL, "\"%.80s\" is not a size. Write bytes, or a unit as in 64K, 10M or 1G",
                         text);
    return 0;
}
