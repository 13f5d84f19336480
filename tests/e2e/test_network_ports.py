"""The sandbox's loopback is its own, but for published ports and host ports."""

import re

import pytest

from networking import curl, python, verdicts

SERVE = ["python3", "-um", "http.server", "3000", "-b"]


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "0.0.0.0", "::"])
def test_a_published_server_answers_on_the_hosts_loopback_only(box, net, address):
    server = box.start([*SERVE, address], "--publish", 3000)
    server.expect("Serving")
    assert box.native(curl("http://127.0.0.1:3000/README.md")).ok() == "# project\n"
    assert box.native(curl("http://localhost:3000/README.md")).ok() == "# project\n"
    box.native(curl(f"http://{net.host('machine.example')}:3000/")).failed()


def test_an_unpublished_server_cannot_be_reached(box):
    box.start([*SERVE, "0.0.0.0"], "--publish", 3001).expect("Serving")
    box.native(curl("http://127.0.0.1:3000/")).failed()
    box.start_native([*SERVE, "0.0.0.0"]).expect("Serving")
    box.native(curl("http://127.0.0.1:3000/")).ok()


def test_a_published_port_with_no_server_says_so(box):
    process = box.start("echo ready; read _", "--publish", 3000)
    process.expect("ready")
    out = box.native(["curl", "-si", "http://127.0.0.1:3000/"]).ok()
    assert out.startswith("HTTP/1.1 502 ") and "port 3000 in the sandbox" in out
    assert process.finish("\n").err == ""


def test_a_published_port_is_free_before_the_run_returns(box):
    """The window is too short to hit, so this goes by the order: the gateway lets go, and then says so."""
    box.native(["strace", "-ff", "-o", box.path("~/trace"), "-e", "trace=execve,close_range,sendmsg",
                *box.sandboxed("true", "--publish", 3000)], env={"LSAN_OPTIONS": "detect_leaks=0"}).ok()
    traces = [path.read_text() for path in box.home.glob("trace.*")]
    gateway, = (text for text in traces if re.search(r"^execve.*paddock-gateway", text, re.MULTILINE))
    assert re.findall(r"^\w+", gateway, re.MULTILINE)[-2:] == ["close_range", "sendmsg"]


def test_a_port_that_is_taken_cannot_be_published(box, net):
    net.serve_http("127.0.0.1", port=3000)
    box.run(["true"], "--publish", 3000).refused(3000)


@pytest.mark.parametrize("host_side", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("inside", ["127.0.0.1", "[::1]"])
def test_a_host_port_answers(box, net, host_side, inside):
    net.serve_http(host_side, port=5432)
    assert box.run(curl(f"http://{inside}:5432/"), "--host-port", 5432).ok() == f"hello from {host_side}\n"
    assert verdicts(box) == [(f"{inside}:5432", "allow")]


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_another_service_on_the_host_is_refused_and_explained(box, net, address):
    net.serve_http(address, port=5432)
    other = net.serve_http(address, port=6379)
    knock = python(f"""
        for _ in range(50):
            print(outcome(lambda: socket.create_connection(("{address}", 6379))))
    """)
    result = box.run(knock, "--host-port", 5432, "--network", "open")
    assert result.ok() == "ECONNREFUSED\n" * 50 and other.connections == []
    assert "--host-port 6379" in result.err
    assert 1 <= len(verdicts(box)) < 50
    assert box.native(knock).ok() == "ok\n" * 50


def test_a_refusal_is_no_news_where_the_host_has_nothing_either(box):
    result = box.run(["curl", "-s", "http://localhost:6379/"])
    assert (result.status, result.err, verdicts(box)) == (7, "", [])


def test_the_capture_listener_is_no_way_to_the_host(box, net):
    listening = box.run("cut -c16-19 /proc/net/tcp | tail -n+2").ok().split()
    (port,) = {int(port, 16) for port in listening} - {53}
    box.assert_stopped(curl(net.serve_http("127.0.0.1", port=port).url), "--network", "open")


def test_the_workload_keeps_its_own_ports_and_addresses(box, net):
    net.serve_http("example.com", port=8080)
    out = box.run(python("""
        import urllib.request
        server = socket.create_server(("::", 8080), family=socket.AF_INET6, dualstack_ipv6=True)
        for own in "127.0.0.1", "127.0.0.2", "::1", "198.18.0.1", "2001:2::1", socket.gethostname():
            socket.create_connection((own, 8080)).send(b"x")
            assert server.accept()[0].recv(1) == b"x"

        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        udp.bind(("127.0.0.1", 0))
        udp.sendto(b"x", udp.getsockname())
        assert udp.recv(1) == b"x"
        print(urllib.request.urlopen("http://example.com:8080/").read().decode(), end="")
    """), "--allow", "example.com:8080").ok()
    assert out == "hello from example.com\n" and verdicts(box) == [("example.com:8080", "allow")]
