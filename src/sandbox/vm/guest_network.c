/* The guest's side of QEMU's user network. Nothing here is a wall: that is the sandbox's network, outside. */
#include "sandbox/vm/vm.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/ipv6.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/ip.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#define LOAD(size, to, from, type, field)                                                                    \
    {                                                                                                        \
        BPF_LDX | BPF_MEM | (size), to, from, offsetof(struct type, field)                                   \
    }
#define SKIP_IF(test, reg, value, count)                                                                     \
    {                                                                                                        \
        BPF_JMP32 | (test) | BPF_K, reg, 0, count, (int32_t)(value)                                          \
    }

static struct sockaddr address_of(const char *text)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
    } address = { .v4 = { .sin_family = AF_INET } };

    (void)inet_pton(AF_INET, text, &address.v4.sin_addr);
    return address.any;
}

/* By hand, since a router's advertisement would be waited for. A kernel may have no IPv6. */
static void add_ipv6(int index)
{
    AUTO_FD fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct in6_ifreq own = { .ifr6_prefixlen = 64, .ifr6_ifindex = index };
    struct in6_rtmsg route = { .rtmsg_flags = RTF_UP | RTF_GATEWAY, .rtmsg_ifindex = index };

    (void)inet_pton(AF_INET6, LINE_GUEST_V6, &own.ifr6_addr);
    (void)inet_pton(AF_INET6, LINE_HOST_IN_GUEST_V6, &route.rtmsg_gateway);
    if (fd >= 0 && ioctl(fd, SIOCSIFADDR, &own) == 0)
        (void)ioctl(fd, SIOCADDRT, &route);
}

int guest_network_up(struct error *err)
{
    AUTO_FD fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct rtentry route = { .rt_dst = address_of("0.0.0.0"),
                             .rt_genmask = address_of("0.0.0.0"),
                             .rt_gateway = address_of(LINE_HOST_IN_GUEST),
                             .rt_flags = RTF_UP | RTF_GATEWAY };

    if (ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP }) < 0 ||
        ioctl(fd, SIOCSIFADDR, &(struct ifreq){ .ifr_name = "eth0", .ifr_addr = address_of(LINE_GUEST) }) <
            0 ||
        ioctl(fd, SIOCSIFNETMASK,
              &(struct ifreq){ .ifr_name = "eth0", .ifr_addr = address_of("255.255.255.0") }) < 0 ||
        ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "eth0", .ifr_flags = IFF_UP | IFF_BROADCAST }) <
            0 ||
        ioctl(fd, SIOCADDRT, &route) < 0)
        return error_sys(err, "the guest has no network");
    add_ipv6((int)if_nametoindex("eth0"));
    return 0;
}

/* The sandbox refuses a datagram at once, so that QUIC falls back to TCP. QEMU passes that on as an ICMP
 * error of a kind that no socket is told of. So the guest's kernel must refuse it too, which gives EPERM. */
void guest_network_refuse_udp(void)
{
    enum { VERDICT, PACKET, START, END, VALUE, PROTOCOL }; /* registers */
    const struct bpf_insn steps[] = {
        { BPF_ALU64 | BPF_MOV | BPF_K, VERDICT, .imm = true },
        LOAD(BPF_W, VALUE, PACKET, __sk_buff, ifindex),
        SKIP_IF(BPF_JNE, VALUE, if_nametoindex("eth0"), 13),

        LOAD(BPF_W, START, PACKET, __sk_buff, data),
        LOAD(BPF_W, END, PACKET, __sk_buff, data_end),
        { BPF_ALU64 | BPF_MOV | BPF_X, VALUE, START },
        { BPF_ALU64 | BPF_ADD | BPF_K, VALUE, .imm = sizeof(struct ip) },
        { BPF_JMP | BPF_JGT | BPF_X, VALUE, END, 8 },

        LOAD(BPF_B, PROTOCOL, START, ipv6hdr, nexthdr),
        LOAD(BPF_W, VALUE, PACKET, __sk_buff, protocol),
        SKIP_IF(BPF_JNE, VALUE, htons(ETHERTYPE_IP), 3),
        LOAD(BPF_B, PROTOCOL, START, ip, ip_p),
        LOAD(BPF_W, VALUE, START, ip, ip_dst),
        SKIP_IF(BPF_JEQ, VALUE, inet_addr(LINE_RESOLVER), 2),

        SKIP_IF(BPF_JNE, PROTOCOL, IPPROTO_UDP, 1),
        { BPF_ALU64 | BPF_MOV | BPF_K, VERDICT, .imm = false },
        { BPF_JMP | BPF_EXIT },
    };
    union bpf_attr load, attach;

    memset(&load, 0, sizeof load);
    load.prog_type = BPF_PROG_TYPE_CGROUP_SKB;
    load.insn_cnt = COUNT(steps);
    load.insns = (uintptr_t)steps;
    load.license = (uintptr_t) "";

    AUTO_FD program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    AUTO_FD everyone = open("/sys/fs/cgroup", O_RDONLY | O_CLOEXEC);
    memset(&attach, 0, sizeof attach);
    attach.target_fd = (uint32_t)everyone;
    attach.attach_bpf_fd = (uint32_t)program;
    attach.attach_type = BPF_CGROUP_INET_EGRESS;
    attach.attach_flags = BPF_F_ALLOW_MULTI;
    (void)syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof attach);
}
