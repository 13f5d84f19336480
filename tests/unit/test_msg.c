#include "proto/msg.h"
#include "rows.h"

enum { SOME_FD = 9 };

static const struct row {
    const char *name;
    struct msg msg;
    enum party from, to;
    bool permitted;
} rows[] = {
    { "an order to init", { MSG_SIGNAL, 15, .fd = -1 }, PARTY_SUPERVISOR, PARTY_INIT, true },
    { "the same from the gateway", { MSG_SIGNAL, 15, .fd = -1 }, PARTY_GATEWAY, PARTY_INIT, false },
    { "a status from the gateway", { MSG_EXITED, 0, .fd = -1 }, PARTY_GATEWAY, PARTY_SUPERVISOR, false },
    { "a question", { MSG_QUESTION, 1, SLICE_INIT("/a"), -1 }, PARTY_WORKLOAD, PARTY_SUPERVISOR, true },
    { "a question with a descriptor",
      { MSG_QUESTION, .fd = SOME_FD },
      PARTY_WORKLOAD,
      PARTY_SUPERVISOR,
      false },
    { "a log line from the workload", { MSG_DECISION, .fd = -1 }, PARTY_WORKLOAD, PARTY_SUPERVISOR, false },
    { "a plan", { MSG_PLAN, .fd = SOME_FD }, PARTY_SUPERVISOR, PARTY_INIT, true },
    { "a plan without its descriptor", { MSG_PLAN, .fd = -1 }, PARTY_SUPERVISOR, PARTY_INIT, false },
    { "a body where none belongs",
      { MSG_START, 0, SLICE_INIT("a"), -1 },
      PARTY_SUPERVISOR,
      PARTY_INIT,
      false },
    { "type zero", { 0, .fd = -1 }, PARTY_SUPERVISOR, PARTY_INIT, false },
    { "a type past the table", { MSG_TYPES, .fd = -1 }, PARTY_SUPERVISOR, PARTY_INIT, false },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF bytes = BUF_INIT(MSG_BYTES_MAX);
    struct error err;
    struct msg got;

    msg_encode(&row->msg, &bytes);
    for (size_t len = 0; len < bytes.len - row->msg.body.len; len++)
        assert_int_equal(msg_decode(slice_from(bytes.data, len), row->msg.fd, row->from, row->to, &got, &err),
                         -EBADMSG);
    assert_int_equal(msg_decode(buf_slice(&bytes), row->msg.fd, row->from, row->to, &got, &err),
                     row->permitted ? 0 : -EBADMSG);
    if (!row->permitted)
        return;
    assert_int_equal(got.type, row->msg.type);
    assert_int_equal(got.number, row->msg.number);
    assert_int_equal(got.body.len, row->msg.body.len);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
