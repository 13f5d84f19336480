#include "proto/dns.h"

enum {
    FLAG_RESPONSE = 0x8000,
    FLAGS_OPCODE = 0x7800,
    FLAG_AUTHORITATIVE = 0x0400,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080,
};

enum { TYPE_A = 1, CLASS_IN = 1, LABEL_MAX = 63, NAME_MAX_ON_WIRE = 255 };
enum { POINTER_TO_QUESTION = 0xc00c, LIFETIME_SECONDS = 3600 };

/* The first name in a packet has nothing to point back to, so compression is malformed here. */
static enum dns_code take_name(struct slice *in, char name[NAME_MAX_ON_WIRE + 1])
{
    enum dns_code code = DNS_OK;
    struct slice label;

    for (size_t len = 0; slice_take_counted(in, 1, &label); len += label.len + 1) {
        if (label.len == 0) {
            name[len > 0 ? len - 1 : 0] = '\0';
            return code;
        }
        if (label.len > LABEL_MAX || len + label.len + 1 >= NAME_MAX_ON_WIRE)
            break;
        /* As text, such a name would pass for another. */
        if (slice_has(label, '.') || slice_has(label, 0))
            code = DNS_NO_SUCH_NAME;
        memcpy(name + len, label.ptr, label.len);
        name[len + label.len] = '.';
    }
    return DNS_MALFORMED;
}

static enum dns_code take_question(struct slice in, struct dns_query *q)
{
    struct slice rest = in;
    enum dns_code code = take_name(&rest, q->name);
    uint32_t type, class;

    if (code == DNS_MALFORMED || !slice_take_uint(&rest, 2, &type) || !slice_take_uint(&rest, 2, &class))
        return DNS_MALFORMED;
    q->question = slice_from(in.ptr, in.len - rest.len);
    q->wants_ipv4 = type == TYPE_A && class == CLASS_IN;
    return code;
}

bool dns_parse_query(struct slice packet, struct dns_query *ret)
{
    uint32_t id, flags, questions;
    struct slice other_counts;

    if (!slice_take_uint(&packet, 2, &id) || !slice_take_uint(&packet, 2, &flags) ||
        !slice_take_uint(&packet, 2, &questions) || !slice_take(&packet, 6, &other_counts) ||
        (flags & FLAG_RESPONSE))
        return false;

    /* What follows the question, such as EDNS options, is ignored. */
    *ret = (struct dns_query){ .id = (uint16_t)id, .flags = (uint16_t)flags };
    if (flags & FLAGS_OPCODE)
        ret->fault = DNS_UNSUPPORTED;
    else
        ret->fault = questions == 1 ? take_question(packet, ret) : DNS_MALFORMED;
    return true;
}

void dns_add_answer(const struct dns_query *q, enum dns_code code, const struct addr *address,
                    struct buf *out)
{
    uint32_t echoed = q->flags & (FLAGS_OPCODE | FLAG_RECURSION_DESIRED);

    buf_add_uint(out, 2, q->id);
    buf_add_uint(out, 2, echoed | FLAG_RESPONSE | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE | code);
    buf_add_uint(out, 2, q->question.len > 0);
    buf_add_uint(out, 2, address != NULL);
    buf_add_uint(out, 4, 0); /* no authority or additional records */
    buf_add(out, q->question);
    if (!address)
        return;
    buf_add_uint(out, 2, POINTER_TO_QUESTION);
    buf_add_uint(out, 2, TYPE_A);
    buf_add_uint(out, 2, CLASS_IN);
    buf_add_uint(out, 4, LIFETIME_SECONDS);
    buf_add_counted(out, 2, slice_from(address->bytes, sizeof(struct in_addr)));
}
