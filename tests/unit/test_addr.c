#include "base/addr.h"
#include "policy/address_class.h"
#include "rows.h"

static struct addr address(const char *text)
{
    struct addr a = { 0 };

    assert_true(addr_parse(slice_of(text), &a));
    return a;
}

static const struct spelling {
    const char *text, *want;
} spellings[] = {
    { "192.0.2.1", "192.0.2.1" },
    { "2001:DB8:0::1", "2001:db8::1" },
    { "::ffff:192.0.2.1", "192.0.2.1" },
    { "::ffff:c000:201", "192.0.2.1" },
    { "192.0.2", NULL },
    { "192.0.2.01", NULL },
    { "192.0.2.256", NULL },
    { "192.0.2.1 ", NULL },
    { "[::1]", NULL },
    { "fe80::1%lo", NULL },
    { "0000:0000:0000:0000:0000:0000:0000:0000:0000:0000:0001", NULL },
};

static void check_spelling(void **state)
{
    const struct spelling *row = *state;
    char text[ADDR_TEXT_MAX];
    struct addr a, back;
    union endpoint e;
    uint16_t port;

    assert_int_equal(addr_parse(slice_of(row->text), &a), row->want != NULL);
    if (!row->want)
        return;
    assert_string_equal(addr_text(&a, text), row->want);
    addr_to_socket(&a, 8443, &e);
    assert_true(addr_from_socket(&e.any, &back, &port) && addr_equal(&a, &back) && port == 8443);
}

static const struct range {
    const char *text, *last, *beyond;
} ranges[] = {
    { "10.0.0.0/8", "10.255.255.255", "11.0.0.0" },
    { "172.16.0.0/12", "172.31.255.255", "172.32.0.0" },
    { "192.0.2.7", "192.0.2.7", "192.0.2.6" },
    { "0.0.0.0/0", "255.255.255.255", "::" },
    { "::/0", "ffff::", "0.0.0.0" },
    { "2001:db8::/127", "2001:db8::1", "2001:db8::2" },
    { "::ffff:10.0.0.0/104", "10.255.255.255", "11.0.0.0" },
    { "::ffff:10.0.0.0/8" },
    { "10.0.0.0/33" },
    { "::/129" },
    { "10.0.0.0/" },
    { "10.0.0.0/-1" },
};

static void check_range(void **state)
{
    const struct range *row = *state;
    struct cidr range;

    assert_int_equal(cidr_parse(slice_of(row->text), &range), row->last != NULL);
    if (!row->last)
        return;
    struct addr last = address(row->last), beyond = address(row->beyond);
    assert_true(cidr_has(&range, &last));
    assert_false(cidr_has(&range, &beyond));
}

static const struct classed {
    const char *text;
    enum address_class want;
} classes[] = {
    { "1.1.1.1", ADDRESS_PUBLIC },
    { "172.32.0.1", ADDRESS_PUBLIC },
    { "100.128.0.1", ADDRESS_PUBLIC },
    { "2600::1", ADDRESS_PUBLIC },
    { "192.0.2.1", ADDRESS_DOCUMENTATION },
    { "198.51.100.1", ADDRESS_DOCUMENTATION },
    { "203.0.113.1", ADDRESS_DOCUMENTATION },
    { "2001:db8::1", ADDRESS_DOCUMENTATION },
    { "3fff::1", ADDRESS_DOCUMENTATION },
    { "10.0.0.1", ADDRESS_PRIVATE },
    { "100.64.0.1", ADDRESS_PRIVATE },
    { "172.31.0.1", ADDRESS_PRIVATE },
    { "192.168.0.1", ADDRESS_PRIVATE },
    { "198.19.0.1", ADDRESS_PRIVATE },
    { "240.0.0.1", ADDRESS_PRIVATE },
    { "fd12::1", ADDRESS_PRIVATE },
    { "fec0::1", ADDRESS_PRIVATE },
    { "2001::1", ADDRESS_PRIVATE },
    { "127.9.9.9", ADDRESS_LOOPBACK },
    { "::1", ADDRESS_LOOPBACK },
    { "0.0.0.0", ADDRESS_SPECIAL },
    { "::", ADDRESS_SPECIAL },
    { "224.0.0.251", ADDRESS_SPECIAL },
    { "255.255.255.255", ADDRESS_SPECIAL },
    { "ff02::1", ADDRESS_SPECIAL },
    { "169.254.170.2", ADDRESS_LINK_LOCAL },
    { "fe80::1", ADDRESS_LINK_LOCAL },
    { "169.254.169.254", ADDRESS_METADATA },
    { "100.100.100.200", ADDRESS_METADATA },
    { "168.63.129.16", ADDRESS_METADATA },
    { "192.0.0.192", ADDRESS_METADATA },
    { "fd00:ec2::254", ADDRESS_METADATA },
    { "fd20:ce::254", ADDRESS_METADATA },
    { "fd00:c1::a9fe:a9fe", ADDRESS_METADATA },
    { "::ffff:169.254.169.254", ADDRESS_METADATA },
    { "::ffff:0:169.254.169.254", ADDRESS_METADATA },
    { "::169.254.169.254", ADDRESS_METADATA },
    { "64:ff9b::169.254.169.254", ADDRESS_METADATA },
    { "64:ff9b:1::169.254.169.254", ADDRESS_METADATA },
    { "2002:a9fe:a9fe::1", ADDRESS_METADATA },
    { "64:ff9b::10.0.0.1", ADDRESS_PRIVATE },
    { "2002:7f00:1::", ADDRESS_LOOPBACK },
    { "64:ff9b::1.1.1.1", ADDRESS_PUBLIC },
};

static void check_class(void **state)
{
    const struct classed *row = *state;
    struct addr a = address(row->text);

    assert_int_equal(address_class(&a), row->want);
}

static const char *const own[] = { "127.0.0.1", "64:ff9b::127.0.0.1" };

static void check_own(void **state)
{
    struct addr a = address(*(const char *const *)*state);

    assert_true(addr_is_own(&a));
}

int main(void)
{
    return RUN_ROWS(spellings, check_spelling) + RUN_ROWS(ranges, check_range) +
           RUN_ROWS(classes, check_class) + RUN_ROWS(own, check_own);
}
