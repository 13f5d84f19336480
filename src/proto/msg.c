#include "proto/msg.h"

enum {
    SUPERVISOR = 1 << PARTY_SUPERVISOR,
    INIT = 1 << PARTY_INIT,
    GATEWAY = 1 << PARTY_GATEWAY,
    WORKLOAD = 1 << PARTY_WORKLOAD,
    CLIENT = 1 << PARTY_CLIENT,
    AIDE = 1 << PARTY_AIDE,
};

enum { WITH_FD = 1, WITH_BODY = 2 };

static const struct permit {
    unsigned from, to, with;
} permits[MSG_TYPES] = {
    [MSG_FAILED] = { INIT | GATEWAY | SUPERVISOR, SUPERVISOR | CLIENT, WITH_BODY },
    [MSG_READY] = { INIT | GATEWAY, SUPERVISOR, 0 },
    [MSG_HELLO] = { CLIENT, SUPERVISOR, WITH_FD },
    [MSG_STOP] = { CLIENT, SUPERVISOR, 0 },
    [MSG_EXEC] = { CLIENT | SUPERVISOR, SUPERVISOR | INIT, WITH_FD | WITH_BODY },
    [MSG_JOB] = { CLIENT, INIT, WITH_FD },
    [MSG_LAYOUT] = { SUPERVISOR, INIT, WITH_FD },
    [MSG_PLAN] = { SUPERVISOR, INIT, WITH_FD },
    [MSG_PASS_FD] = { SUPERVISOR | CLIENT, INIT, WITH_FD },
    [MSG_CGROUP] = { SUPERVISOR, INIT, WITH_FD },
    [MSG_START] = { SUPERVISOR | CLIENT, INIT, 0 },
    [MSG_SIGNAL] = { SUPERVISOR | CLIENT, INIT, 0 },
    [MSG_SIGNAL_GROUP] = { SUPERVISOR | CLIENT, INIT, 0 },
    [MSG_FREEZE] = { SUPERVISOR, INIT, 0 },
    [MSG_THAW] = { SUPERVISOR, INIT, 0 },
    [MSG_TERMINAL] = { INIT, SUPERVISOR | CLIENT, WITH_FD },
    [MSG_MOUNT_TABLE] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_STOREROOM] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_TRUST_STORE] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_WHY_SOCKET] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_USHER_LINE] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_UNCOVERED] = { INIT, SUPERVISOR, WITH_FD | WITH_BODY },
    [MSG_CONFIG_WRITTEN] = { INIT, SUPERVISOR, WITH_FD | WITH_BODY },
    [MSG_WORK_TREE_KEPT] = { INIT, SUPERVISOR, WITH_FD | WITH_BODY },
    [MSG_TRACE_LINE] = { INIT, SUPERVISOR, WITH_FD },
    [MSG_MISSED] = { INIT, SUPERVISOR, WITH_BODY },
    [MSG_FROZEN] = { INIT, SUPERVISOR, 0 },
    [MSG_EXEC_FAILED] = { INIT, SUPERVISOR | CLIENT, 0 },
    [MSG_STOPPED] = { INIT, SUPERVISOR | CLIENT, 0 },
    [MSG_EXITED] = { INIT | SUPERVISOR, SUPERVISOR | CLIENT, 0 },
    [MSG_NET_POLICY] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_PROXIES] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_MAKE_AUTHORITY] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_ANCHORS] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_SOCKET] = { INIT | SUPERVISOR, SUPERVISOR | GATEWAY, WITH_FD },
    [MSG_HISTORY] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_BINDINGS] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_SERVE] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_FINISH] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_AUTHORITY] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_DECISION] = { GATEWAY | AIDE, SUPERVISOR, WITH_BODY },
    [MSG_PORT_REFUSED] = { GATEWAY, SUPERVISOR, 0 },
    [MSG_LOGIN_LOCK] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_LOGIN_HELD] = { SUPERVISOR, GATEWAY, WITH_BODY },
    [MSG_LOGIN_FAILED] = { SUPERVISOR, GATEWAY, WITH_BODY },
    [MSG_LOGIN_SAVE] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_LOGIN_RELEASE] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_NEED_SOCKET] = { GATEWAY, INIT, 0 },
    [MSG_NEW_SOCKET] = { INIT, GATEWAY, WITH_FD },
    [MSG_NO_SOCKET] = { INIT, GATEWAY, 0 },
    [MSG_CALLER] = { INIT, GATEWAY, WITH_BODY },
    [MSG_SSH_POLICY] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_NEED_AGENT] = { GATEWAY, SUPERVISOR, 0 },
    [MSG_AGENT] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_NO_AGENT] = { SUPERVISOR, GATEWAY, WITH_BODY },
    [MSG_CHECK] = { WORKLOAD, SUPERVISOR, WITH_BODY },
    [MSG_MCP] = { WORKLOAD, SUPERVISOR, WITH_BODY },
    [MSG_STREAM] = { SUPERVISOR, WORKLOAD, WITH_FD },
    [MSG_OVER] = { SUPERVISOR, WORKLOAD, WITH_BODY },
    [MSG_NOTE] = { AIDE, SUPERVISOR, WITH_BODY },
    [MSG_STAMP_LINE] = { SUPERVISOR, GATEWAY, WITH_FD },
    [MSG_NEED_STAMP] = { GATEWAY, AIDE, 0 },
    [MSG_STAMP] = { AIDE, GATEWAY, WITH_BODY },
    [MSG_QUESTION] = { WORKLOAD, SUPERVISOR, WITH_BODY },
    [MSG_ANSWER] = { SUPERVISOR, WORKLOAD, WITH_BODY },
    [MSG_OPEN] = { WORKLOAD, SUPERVISOR, WITH_BODY },
    [MSG_PASTE] = { WORKLOAD, SUPERVISOR, 0 },
    [MSG_CLIPBOARD] = { SUPERVISOR, WORKLOAD, WITH_FD },
    [MSG_UNPUBLISH] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_ASK] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_VERDICT] = { SUPERVISOR, GATEWAY, WITH_BODY },
    [MSG_CUT_PORT] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_COUNT] = { SUPERVISOR, GATEWAY, 0 },
    [MSG_TRAFFIC] = { GATEWAY, SUPERVISOR, WITH_BODY },
    [MSG_STEER] = { CLIENT, SUPERVISOR, WITH_BODY },
    [MSG_STEERED] = { SUPERVISOR, CLIENT, WITH_BODY },
    [MSG_WATCH] = { CLIENT, SUPERVISOR, 0 },
    [MSG_SCENE] = { SUPERVISOR, CLIENT, WITH_FD },
    [MSG_REPLY] = { CLIENT, SUPERVISOR, WITH_BODY },
    [MSG_ORDER] = { CLIENT, SUPERVISOR, WITH_FD },
    [MSG_DONE] = { SUPERVISOR, CLIENT, WITH_BODY },
    [MSG_DECIDE] = { CLIENT, SUPERVISOR, WITH_FD | WITH_BODY },
    [MSG_SETTLE] = { CLIENT, SUPERVISOR, WITH_FD | WITH_BODY },
    [MSG_EVENT] = { SUPERVISOR, CLIENT, WITH_BODY },
    [MSG_STARTED] = { INIT, CLIENT, 0 },
};

bool msg_carries_fd(enum msg_type type)
{
    return permits[type].with & WITH_FD;
}

void msg_encode(const struct msg *m, struct buf *out)
{
    buf_add_uint(out, 1, m->type);
    buf_add_uint(out, 4, m->number);
    buf_add(out, m->body);
}

int msg_decode(struct slice bytes, int fd, enum party from, enum party to, struct msg *ret, struct error *err)
{
    uint32_t type, number;

    if (!slice_take_uint(&bytes, 1, &type) || !slice_take_uint(&bytes, 4, &number) || type >= MSG_TYPES)
        return error_set(err, -EBADMSG, "a malformed message arrived");

    const struct permit *p = &permits[type];
    if (!(p->from & 1U << from) || !(p->to & 1U << to) || (fd >= 0) != msg_carries_fd(type) ||
        bytes.len > (p->with & WITH_BODY ? MSG_BODY_MAX : 0))
        return error_set(err, -EBADMSG, "message %u is not permitted here", type);
    *ret = (struct msg){ .type = type, .number = number, .body = bytes, .fd = fd };
    return 0;
}
