#include "rows.h"

#include "base/clock.h"
#include "base/packet.h"
#include "run/control/published.h"

static void a_port_is_dropped_when_its_time_is_up(void **state)
{
    struct net_port from_the_start = { 3000 };
    struct net_policy net = { .preset = NET_LOCKED, .publish = { &from_the_start, 1 } };
    struct error err;
    struct msg m;
    int pair[2];

    (void)state;
    assert_int_equal(packet_pair(pair, &err), 0);
    struct channel ours = { pair[0], PARTY_SUPERVISOR, PARTY_GATEWAY };
    struct channel gateways = { pair[1], PARTY_GATEWAY, PARTY_SUPERVISOR };
    struct published p = { &ours, &net, .added = { { 4000, clock_ms() }, { 5000, clock_ms() } }, 2 };

    assert_int_equal(published_add(&p, 5000, 600, &err), 0);
    assert_int_equal(published_add(&p, 3000, 1, &err), 0);
    assert_in_range(published_expire(&p), 1001, 600000);
    assert_true(published_has(&p, 3000) && !published_has(&p, 4000) && published_has(&p, 5000));
    assert_int_equal(channel_expect(&gateways, MSG_UNPUBLISH, &m, &err), 0);
    assert_int_equal(m.number, 4000);

    published_drop(&p, 3000);
    assert_false(published_has(&p, 3000));
    assert_int_equal(channel_expect(&gateways, MSG_UNPUBLISH, &m, &err), 0);
    assert_int_equal(m.number, 3000);
    fd_close(&pair[0]);
    fd_close(&pair[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_port_is_dropped_when_its_time_is_up) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
