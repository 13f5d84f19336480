"""The test network itself: the other tests prove nothing unless it is what it claims to be."""

import os
import shutil
from pathlib import Path

import pytest

from testnet import DECOY, PRIVATE_ADDRESS, PUBLIC_IPV6, UID, USER, Box


def test_there_is_no_route_out(box):
    assert box.native("ip -o link | cut -d: -f2").ok().split() == ["lo"]
    assert "default" not in box.native("ip -4 route show table all; ip -6 route show table all").ok()


def test_the_user_has_no_privilege(box):
    assert box.native("id -u; id -un").ok().split() == [str(UID), USER]
    sets = box.native("grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f2").ok().split()
    assert [int(value, 16) for value in sets] == [0, 0, 0, 0]


def test_root_is_real(root_box):
    assert root_box.native("id -u; stat -c %u /usr ~").ok().split() == ["0", "0", "0"]


def test_the_machine_cannot_be_changed():
    for path in ("/usr", "/sys", Path(__file__).parent):
        assert os.statvfs(path).f_flag & os.ST_RDONLY


def test_the_environment_is_made_up(box):
    names = {line.partition("=")[0] for line in box.native(["env"]).ok().splitlines()}
    assert names == {*box.env, "PWD"}


def test_the_machines_environment_is_out_of_reach():
    with pytest.raises(PermissionError):
        Path("/proc/1/environ").read_bytes()


def test_a_box_leaves_nothing_behind():
    hosts = Path("/etc/hosts").read_text()
    with Box() as box:
        assert DECOY in box.native("cat ~/.ssh/id_ed25519").ok()
        box.write("/etc/hosts", "changed")
        made = [box.home, box.write("/nix/store/file").parent.parent]
        process = box.start_native(["sleep", "60"])
    assert not any(path.exists() for path in made)
    assert Path("/etc/hosts").read_text() == hosts
    assert not process.running()


@pytest.mark.parametrize("address", ["198.51.100.7", "203.0.113.7", PUBLIC_IPV6, PRIVATE_ADDRESS])
def test_https_is_trusted_on_each_kind_of_address(box, net, address):
    net.host("example.com", address)
    site = net.serve_https("example.com")
    assert box.native(["curl", "-sS", "-d", "sent", site.url]).ok() == "hello from example.com\n"
    assert [(request.method, request.body) for request in site.requests] == [("POST", b"sent")]


def test_bodies_travel_in_chunks(box, net):
    site = net.serve_http("example.com", lambda request: (201, {}, iter([request.body, "!"])), port=8080)
    assert box.native(["curl", "-sS", "-T-", "-w%{http_code}", site.url], input="sent").ok() == "sent!201"


def test_the_resolver_records_and_can_change_its_answer(box, net):
    answers = iter([["192.0.2.8", "192.0.2.9"], [PRIVATE_ADDRESS]])
    net.names["example.com"] = lambda: next(answers)
    look_up = "getent ahostsv4 example.com | grep STREAM | cut -d' ' -f1 | sort"
    assert box.native(look_up).ok().split() == ["192.0.2.8", "192.0.2.9"]
    assert box.native(look_up).ok().split() == [PRIVATE_ADDRESS]
    assert box.native("getent ahostsv4 unknown.example").status != 0
    assert net.queries[:3] == [("example.com", "A"), ("example.com", "A"), ("unknown.example", "A")]


def test_a_real_server_can_use_a_low_port(box, net):
    files = net.directory()
    shutil.copy(box.work / "README.md", files)
    net.daemon(["python3", "-m", "http.server", "-b", net.host("example.com"), "-d", files, "80"],
               "example.com", 80)
    assert box.native("curl -sS example.com/README.md").ok() == "# project\n"


def test_a_sanitizer_report_fails_the_test(box):
    with pytest.raises(AssertionError, match="a sanitizer reported"):
        box.native("echo '==7==ERROR: LeakSanitizer: detected memory leaks'")


def test_a_hang_fails_the_test(box):
    with pytest.raises(AssertionError, match="still running"):
        box.native("sleep 60 & exit 0", timeout=0.1)
