#include "policy/address_class.h"

#define V4(bits, ...)                                                                                        \
    {                                                                                                        \
        { AF_INET, { __VA_ARGS__ } }, (bits)                                                                 \
    }
#define V6(bits, ...)                                                                                        \
    {                                                                                                        \
        { AF_INET6, { __VA_ARGS__ } }, (bits)                                                                \
    }

/* The narrowest block that holds an address decides. */
static const struct block {
    struct cidr range;
    enum address_class class;
} blocks[] = {
    { V4(8, 0), ADDRESS_SPECIAL },
    { V4(8, 10), ADDRESS_PRIVATE },
    { V4(10, 100, 64), ADDRESS_PRIVATE },             /* carriers' NAT, and overlay networks */
    { V4(32, 100, 100, 100, 200), ADDRESS_METADATA }, /* Alibaba */
    { V4(8, 127), ADDRESS_LOOPBACK },
    { V4(32, 168, 63, 129, 16), ADDRESS_METADATA }, /* Azure */
    { V4(16, 169, 254), ADDRESS_LINK_LOCAL },
    { V4(32, 169, 254, 169, 254), ADDRESS_METADATA },
    { V4(12, 172, 16), ADDRESS_PRIVATE },
    { V4(24, 192, 0, 0), ADDRESS_PRIVATE },
    { V4(32, 192, 0, 0, 192), ADDRESS_METADATA }, /* Oracle */
    { V4(24, 192, 0, 2), ADDRESS_DOCUMENTATION },
    { V4(16, 192, 168), ADDRESS_PRIVATE },
    { V4(15, 198, 18), ADDRESS_PRIVATE },
    { V4(24, 198, 51, 100), ADDRESS_DOCUMENTATION },
    { V4(24, 203, 0, 113), ADDRESS_DOCUMENTATION },
    { V4(4, 224), ADDRESS_SPECIAL },
    { V4(4, 240), ADDRESS_PRIVATE }, /* reserved, and in use inside some clouds */
    { V4(32, 255, 255, 255, 255), ADDRESS_SPECIAL },

    /* Of IPv6, only 2000::/3 is handed out on the internet. */
    { V6(3, 0x00), ADDRESS_PRIVATE },
    { V6(2, 0x40), ADDRESS_PRIVATE },
    { V6(1, 0x80), ADDRESS_PRIVATE },
    { V6(128, 0), ADDRESS_SPECIAL },
    { V6(128, [15] = 1), ADDRESS_LOOPBACK },
    { V6(96, 0x00, 0x64, 0xff, 0x9b), ADDRESS_PUBLIC },  /* NAT64: the embedded address decides */
    { V6(32, 0x20, 0x01, 0x00, 0x00), ADDRESS_PRIVATE }, /* Teredo, which tunnels to anywhere */
    { V6(32, 0x20, 0x01, 0x0d, 0xb8), ADDRESS_DOCUMENTATION },
    { V6(20, 0x3f, 0xff), ADDRESS_DOCUMENTATION },
    { V6(128, 0xfd, 0x00, 0x00, 0xc1, [12] = 0xa9, 0xfe, 0xa9, 0xfe), ADDRESS_METADATA }, /* Oracle */
    { V6(64, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_METADATA },                                 /* AWS */
    { V6(128, 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54), ADDRESS_METADATA },             /* Google */
    { V6(10, 0xfe, 0x80), ADDRESS_LINK_LOCAL },
    { V6(8, 0xff), ADDRESS_SPECIAL },
};

static const char *const class_texts[] = {
    [ADDRESS_DOCUMENTATION] = "a documentation address",
    [ADDRESS_PUBLIC] = "a public address",
    [ADDRESS_PRIVATE] = "a private address",
    [ADDRESS_LOOPBACK] = "a loopback address",
    [ADDRESS_SPECIAL] = "an unspecified, multicast or broadcast address",
    [ADDRESS_LINK_LOCAL] = "a link-local address",
    [ADDRESS_METADATA] = "a cloud metadata address",
};

static enum address_class look_up(const struct addr *base, unsigned bits)
{
    const struct block *best = NULL;

    for (const struct block *b = blocks; b < blocks + COUNT(blocks); b++)
        if (b->range.bits <= bits && cidr_has(&b->range, base) && (!best || b->range.bits > best->range.bits))
            best = b;
    return best ? best->class : ADDRESS_PUBLIC;
}

enum address_class address_class(const struct addr *a)
{
    enum address_class outer = look_up(a, addr_bits(a));
    struct addr embedded;

    if (!addr_embedded(a, &embedded))
        return outer;
    enum address_class inner = look_up(&embedded, addr_bits(&embedded));
    return inner > outer ? inner : outer;
}

enum address_class address_class_of_range(const struct cidr *range)
{
    if (range->bits == addr_bits(&range->base))
        return address_class(&range->base);
    return look_up(&range->base, range->bits);
}

bool address_class_is_forbidden(enum address_class class)
{
    return class >= ADDRESS_SPECIAL;
}

const char *address_class_text(enum address_class class)
{
    return class_texts[class];
}
