#include "proto/range.h"

#include <inttypes.h>

static bool parse_position(struct slice text, uint64_t *ret)
{
    return slice_to_u64(text, ret) && *ret < RANGE_OPEN / 2;
}

bool range_parse(struct slice text, struct range *ret)
{
    struct slice first;

    *ret = (struct range){ .last = RANGE_OPEN };
    if (!slice_skip(&text, "bytes=") || !slice_cut(&text, '-', &first))
        return false;
    if (first.len == 0)
        return parse_position(text, &ret->suffix) && ret->suffix > 0;
    return parse_position(first, &ret->first) && (text.len == 0 || parse_position(text, &ret->last)) &&
           ret->first <= ret->last;
}

void range_write(struct range r, struct buf *out)
{
    if (r.suffix > 0)
        buf_printf(out, "bytes=-%" PRIu64, r.suffix);
    else if (r.last == RANGE_OPEN)
        buf_printf(out, "bytes=%" PRIu64 "-", r.first);
    else
        buf_printf(out, "bytes=%" PRIu64 "-%" PRIu64, r.first, r.last);
}

struct range range_widen(struct range r, uint64_t margin)
{
    r.first = r.first > margin ? r.first - margin : 0;
    r.last += r.last == RANGE_OPEN ? 0 : margin;
    r.suffix += r.suffix == 0 ? 0 : margin;
    return r;
}

bool range_parse_content(struct slice text, struct range *ret, uint64_t *ret_total)
{
    struct slice first, last;

    *ret = (struct range){ 0 };
    *ret_total = RANGE_OPEN;
    return slice_skip(&text, "bytes ") && slice_cut(&text, '-', &first) && slice_cut(&text, '/', &last) &&
           parse_position(first, &ret->first) && parse_position(last, &ret->last) &&
           (slice_is(text, "*") || parse_position(text, ret_total)) && ret->first <= ret->last &&
           ret->last < *ret_total;
}

void range_write_content(struct range r, uint64_t total, struct buf *out)
{
    buf_printf(out, "bytes %" PRIu64 "-%" PRIu64 "/", r.first, r.last);
    if (total == RANGE_OPEN)
        buf_add_text(out, "*");
    else
        buf_printf(out, "%" PRIu64, total);
}

bool range_narrow(struct range given, struct range asked, struct range *ret)
{
    if (asked.suffix > 0)
        asked.first = given.last >= asked.suffix ? given.last - asked.suffix + 1 : 0;
    *ret = (struct range){ given.first > asked.first ? given.first : asked.first,
                           given.last < asked.last ? given.last : asked.last };
    return ret->first <= ret->last;
}
