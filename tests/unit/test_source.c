#include "rows.h"

#include <fcntl.h>

#include "gateway/source.h"

static uint16_t publish_any_port(struct gateway *g, int *ret_fd)
{
    struct addr loopback = addr_loopback(AF_INET);
    union endpoint place;
    socklen_t len = addr_to_socket(&loopback, 0, &place);
    struct error err;

    *ret_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(*ret_fd >= 0 && bind(*ret_fd, &place.any, len) == 0 &&
                getsockname(*ret_fd, &place.any, &len) == 0);
    assert_int_equal(source_add(g, SOCKET_PUBLISH, *ret_fd, &err), 0);
    return ntohs(place.v4.sin_port);
}

static void unpublishing_closes_that_port_alone(void **state)
{
    static struct gateway g;
    int one, other;

    (void)state;
    g.arena = arena_new();
    assert_int_equal(uv_loop_init(&g.loop), 0);
    uint16_t first = publish_any_port(&g, &one), second = publish_any_port(&g, &other);

    sources_unpublish(&g, first);
    assert_true(fcntl(one, F_GETFD) < 0 && fcntl(other, F_GETFD) >= 0);
    sources_unpublish(&g, second);
    assert_int_equal(uv_run(&g.loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&g.loop), 0);
    arena_free(g.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(unpublishing_closes_that_port_alone) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
