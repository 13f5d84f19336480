#include "policy/host.h"

#include <arpa/inet.h>

#include "base/text.h"

enum { LABEL_MAX = 63 };

static struct slice without_final_dot(struct slice text)
{
    return text.len > 0 && text.ptr[text.len - 1] == '.' ? slice_from(text.ptr, text.len - 1) : text;
}

static int check_label(struct slice label, struct error *err)
{
    for (size_t i = 0; i < label.len; i++) {
        char c = (char)label.ptr[i];
        if (label.ptr[i] >= 0x80)
            return error_set(err, -EINVAL,
                             "a host name must be ASCII. Write an international name in its xn-- form");
        if (c <= ' ' || c == 0x7f)
            return error_set(err, -EINVAL, "a host name cannot hold a space or a control character");
        if (!ascii_is_alnum(c) && c != '-' && c != '_')
            return error_set(err, -EINVAL, "a host name cannot hold `%c`", c);
    }
    if (label.len == 0)
        return error_set(err, -EINVAL, "a host name cannot be empty, or have an empty part between dots");
    if (label.len > LABEL_MAX)
        return error_set(err, -EINVAL, "a part of a host name can have at most %d characters", LABEL_MAX);
    return 0;
}

/* The URL standard's test: if the last label is a number, the whole is an address or a mistake. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;

    if (text_starts(last, "0x"))
        return last[2 + strspn(last + 2, "0123456789abcdef")] == '\0';
    return last[strspn(last, "0123456789")] == '\0';
}

/* A name, unless it ends in a number. */
static int normalise(struct slice text, char out[HOST_NAME_BYTES], struct error *err)
{
    struct slice name = without_final_dot(text), rest = name, label;

    if (name.len >= HOST_NAME_BYTES)
        return error_set(err, -EINVAL, "a host name can have at most %d characters", HOST_NAME_BYTES - 1);
    while (slice_cut(&rest, '.', &label))
        if (check_label(label, err) < 0)
            return err->code;
    if (check_label(rest, err) < 0)
        return err->code;
    for (size_t i = 0; i < name.len; i++)
        out[i] = ascii_lower((char)name.ptr[i]);
    out[name.len] = '\0';
    return 0;
}

int host_name_parse(struct slice text, char out[HOST_NAME_BYTES], struct error *err)
{
    if (normalise(text, out, err) < 0)
        return err->code;
    if (ends_in_number(out))
        return error_set(err, -EINVAL, "a host name cannot end in a number. Write an address like 192.0.2.1");
    return 0;
}

bool host_address_parse(struct slice text, struct addr *ret)
{
    char spelling[HOST_NAME_BYTES];
    struct sockaddr_in v4 = { .sin_family = AF_INET };
    struct error not_numeric;
    uint16_t port;

    if (addr_parse(text, ret))
        return true;
    /* inet_aton would stop at a space and accept what came before; normalise lets none through. */
    return normalise(text, spelling, &not_numeric) == 0 && inet_aton(spelling, &v4.sin_addr) != 0 &&
           addr_from_socket((const struct sockaddr *)&v4, ret, &port);
}

int host_split(struct slice text, struct slice *ret_host, struct slice *ret_port, struct error *err)
{
    struct slice rest = text;

    *ret_port = slice_of("");
    if (slice_skip(&rest, "[")) {
        if (!slice_cut(&rest, ']', ret_host) || !slice_has(*ret_host, ':'))
            return error_set(err, -EINVAL, "brackets go around an IPv6 address, as in [2001:db8::1]:443");
        if (rest.len == 0)
            return 0;
        if (!slice_skip(&rest, ":"))
            return error_set(err, -EINVAL, "only :PORT can follow the brackets");
    } else if (!slice_cut(&rest, ':', ret_host) || slice_has(rest, ':')) {
        *ret_host = text;
        return 0;
    }
    if (rest.len == 0)
        return error_set(err, -EINVAL, "a port must follow the colon");
    *ret_port = rest;
    return 0;
}

bool host_is_below(const char *name, const char *parent)
{
    size_t len = strlen(name), n = strlen(parent);

    return len > n && name[len - n - 1] == '.' && text_ends(name, parent);
}

bool host_is_localhost(const char *name)
{
    return text_is(name, "localhost") || host_is_below(name, "localhost");
}
