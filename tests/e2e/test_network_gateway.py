"""The gateway as a process: its confinement, its limits, its death, and poorer kernels."""

import ctypes
import os
import signal
import socket
import stat
from pathlib import Path

import pytest

from copying import Shell
from networking import curl, decisions, echo, gateway_of, needs, python, status_of
from testnet import PUBLIC_IPV6, wait_until

PIDFD_GETFD = 438
FETCH_ON_REQUEST = 'echo ready; while read url; do curl -fsS "$url"; echo "status $?."; done'


def start_fetcher(box, *flags, **options):
    process = box.start(FETCH_ON_REQUEST, *flags, **options)
    process.expect("ready")
    return process


def fetches(process, url):
    process.send(f"{url}\n")
    process.expect("status ")
    return process.expect(".") == "0"


def nodelay_settings(pid):
    """One for each TCP connection of a process. The test has the capability that this takes."""
    process, found = os.pidfd_open(pid), []
    for number in range(128):
        fd = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, number, 0)
        if fd >= 0 and not stat.S_ISSOCK(os.fstat(fd).st_mode):
            os.close(fd)
        elif fd >= 0:
            with socket.socket(fileno=fd) as s:
                if (s.family == socket.AF_INET and s.type == socket.SOCK_STREAM
                        and not s.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)):
                    found.append(s.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
    os.close(process)
    return found


def check_powerless(pid):
    status = status_of(pid)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert [int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]


def test_it_has_no_power_and_cannot_be_looked_into(box):
    pid = gateway_of(start_fetcher(box))
    check_powerless(pid)
    assert "Permission denied" in box.native(["cat", f"/proc/{pid}/environ"]).failed()
    control = box.start_native("echo ready; read line")
    control.expect("ready")
    box.native(["cat", f"/proc/{control.pid}/environ"]).ok()


def test_it_has_no_power_under_root(root_box):
    check_powerless(gateway_of(start_fetcher(root_box)))


def test_it_reads_the_resolvers_files_afresh_but_nothing_in_the_home(box, net):
    site, hosts = net.serve_http("198.51.100.7"), Path("/etc/hosts")
    original, entry = hosts.read_text(), f"{site.address} only.example\n"
    shell = Shell(box, "--allow", "only.example")
    box.callback(lambda: (hosts.unlink(), hosts.write_text(original)))

    def status():
        shell.await_cover(hosts)  # till then the command finds the address in the host's file, and is denied
        return shell.ok("curl -so /dev/null -w '%{http_code}' http://only.example/")
    assert status() == "502"
    box.link("/etc/hosts.new", box.write("~/hosts", entry)).replace(hosts)
    box.native(curl("http://only.example/")).ok()
    assert status() == "502"
    box.write("/etc/hosts.new", entry).replace(hosts)
    assert status() == "200"


def test_it_follows_a_resolv_conf_that_lives_elsewhere(box, net):
    site, conf = net.serve_http("example.com"), Path("/etc/resolv.conf")
    original = conf.read_text()
    box.callback(lambda: (conf.unlink(), conf.write_text(original)))
    target = box.write("/run/manager/resolv.conf", "nameserver 127.0.0.54\n")
    box.link("/etc/resolv.conf.new", target).replace(conf)

    process = start_fetcher(box, "--allow", "example.com")
    assert not fetches(process, site.url)
    box.write("/run/manager/new", original).replace(target)
    assert fetches(process, site.url)


def test_without_it_the_network_is_closed(box, net):
    site = net.serve_http("example.com")
    process = start_fetcher(box, "--network", "open")
    assert fetches(process, site.url)
    os.kill(gateway_of(process), signal.SIGKILL)
    assert not fetches(process, site.url) and not fetches(process, site.address)
    assert "gateway" in process.finish().err and len(site.connections) == 1


def test_neither_side_waits_to_fill_a_packet_and_both_are_closed_after(box, net):
    net.serve_tcp("example.com", 7000, echo)
    process = box.start(python("""
        s = socket.create_connection(("example.com", 7000))
        s.send(b"open")
        print(s.recv(4).decode(), flush=True)
        input()
        s.close()
        input()
    """), "--allow", "example.com:7000")
    process.expect("open")
    pid = gateway_of(process)
    assert nodelay_settings(pid) == [1, 1]
    process.send("\n")
    wait_until(lambda: not nodelay_settings(pid), "the gateway closes both")


HOLD_THEN_FETCH = """
    import resource, time, urllib.request
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    held = [socket.create_connection(("198.51.100.7", 7000)) for _ in range(int(sys.argv[1]))]
    print("held", flush=True)
    input()
    for s in held:
        s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        s.close()
    while outcome(lambda: print(urllib.request.urlopen("http://example.com/").read().decode())) != "ok":
        time.sleep(0.05)
"""


def test_it_outlives_a_lack_of_descriptors(box, net):
    net.serve_http("example.com")
    server = net.serve_tcp("198.51.100.7", 7000, echo)
    command = box.sandboxed(python(HOLD_THEN_FETCH, 90), "--network", "open")
    process = box.start_native(["prlimit", "--nofile=100", *command])
    process.expect("held")
    wait_until(lambda: len(server.connections) > 20, "connections are relayed")
    assert "hello from example.com" in process.finish("\n").ok()
    assert len([entry for entry in decisions(box) if entry["target"].endswith(":7000")]) == 90


@pytest.fixture
def without(box):
    box.native(["cc", "-o", box.home / "without", Path(__file__).with_name("without.c")]).ok()
    return lambda feature, *run: box.native([box.home / "without", feature, *box.sandboxed(*run)])


@needs("cc")
def test_without_nftables_the_common_and_the_named_ports_work(box, net, without):
    sites = [net.serve_https("example.com"), net.serve_http("example.com", port=8080),
             net.serve_http(PUBLIC_IPV6), net.serve_http("127.0.0.1", port=8080)]
    flags = ["--allow", "example.com", "--allow", "example.com:8080", "--allow", PUBLIC_IPV6,
             "--host-port", 8080]
    for site in sites:
        without("nftables", curl(site.url), *flags).ok()
        assert len(site.requests) == 1

    assert "--allow example.org" in without("nftables", curl("http://example.org/"), *flags).failed()
    without("nftables", curl(sites[3].url), "--allow", "example.com:8080").failed()
    assert len(sites[3].connections) == 1

    unnamed = curl(net.serve_http("example.com", port=9090).url)
    assert without("nftables", unnamed, "--network", "open").status == 7
    box.run(unnamed, "--network", "open").ok()


@needs("cc")
def test_without_ipv6_the_rest_works(box, net, without):
    net.host("example.com", "198.51.100.7", PUBLIC_IPV6)
    urls = [net.serve_https("example.com").url, net.serve_http("127.0.0.1", port=8080).url]
    without("ipv6", curl(*urls), "--allow", "example.com", "--host-port", 8080).ok()
    assert "OSError" in without("ipv6", python("socket.socket(socket.AF_INET6)")).failed()
