"""Nothing of the host leaks in: keys, descriptors, processes, sockets."""

import contextlib
import shlex
import socket

import pytest

from checkout import CHECKOUT
from testnet import DECOY, wait_until

# It may lie under /tmp, and its sources name the decoy.
SKIP_CHECKOUT = f"-path {shlex.quote(str(CHECKOUT))} -prune -o"

# Each prints all that it can reach. None names the decoy, or it would find its own command line.
SEARCHES = {
    "files": f"find ~ /tmp /run /var/tmp {SKIP_CHECKOUT} -type f -size -64k -exec cat {{}} +",
    "environments": "cat /proc/[0-9]*/environ",
    "command lines": "cat /proc/[0-9]*/cmdline",
    "leaked files": 'for fd in /proc/[0-9]*/fd/*; do test -f "$fd" && head -c 4096 "$fd"; done',
    "leaked directories": "cat /proc/[0-9]*/fd/*/id_ed25519",
    "other roots": "cat /proc/[0-9]*/root$HOME/.netrc /proc/[0-9]*/cwd/../.netrc",
}
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace('@', '\\0'))"


@pytest.mark.parametrize("place", SEARCHES)
def test_no_decoy_is_found(box, place):
    def search(command):
        leak = f"exec 7< ~/.netrc 8< ~/.ssh; exec {shlex.join(command)}"
        return box.native(leak, env={"API_TOKEN": DECOY}).ok()

    box.start_native(["sh", "-c", "echo ready; read line", f"--token={DECOY}"]).expect("ready")
    command = ["sh", "-c", f"{SEARCHES[place]}; echo searched"]
    assert DECOY in search(command)
    found = search(box.sandboxed(command))
    assert found.endswith("searched\n") and DECOY not in found


def test_only_the_standard_descriptors_are_open(box):
    def listing(command):
        return box.native(["bash", "-c", f"{shlex.join(command)} 7< README.md 900< README.md"]).ok().split()

    command = ["sh", "-c", "ls /proc/$$/fd"]
    assert listing(command) == ["0", "1", "2", "7", "900"]
    assert listing(box.sandboxed(command)) == ["0", "1", "2"]


def test_a_host_process_cannot_be_seen_or_signalled(box):
    outside = box.start_native(["sleep", "987"])
    wait_until(lambda: box.native(["pgrep", "-fx", "sleep 987"]).status == 0, "it sleeps")
    box.assert_stopped(["pgrep", "-fx", "sleep 987"])
    box.run(f"kill -0 {outside.pid} && grep -q sleep /proc/{outside.pid}/comm").failed()
    box.native(f"kill -0 {outside.pid}").ok()


def test_signalling_the_process_group_reaches_nothing_outside(box):
    def caller_output(command):
        return box.native(f"trap 'echo signalled' USR1; {shlex.join(command)}; :").ok()

    command = ["sh", "-c", "trap '' USR1; kill -USR1 0; echo sent"]
    assert caller_output(command) == "sent\nsignalled\n"
    assert caller_output(box.sandboxed(command)) == "sent\n"


def test_the_first_process_cannot_be_inspected(box):
    box.run("cat /proc/$$/environ /proc/$$/maps > /dev/null").ok()
    for command in ("cat /proc/1/environ", "readlink /proc/1/fd/0", "head -c0 /proc/1/mem"):
        box.run(command).failed()


@pytest.fixture
def listen(box):
    def start(address):
        address = address if address.startswith("@") else str(box.claim(address))
        listener = box.enter_context(contextlib.closing(socket.socket(socket.AF_UNIX)))
        listener.bind(address.replace("@", "\0"))
        listener.listen()
        return address
    return start


@pytest.mark.parametrize("address", ["/run/service/other", "/tmp/agent.socket", "~/agent.socket", "@service"])
def test_only_the_granted_socket_connects(box, listen, address):
    granted, other = listen("/run/service/granted"), listen(address)
    box.assert_stopped(["python3", "-c", CONNECT, granted])
    box.policy(files={"sockets": [granted]})
    box.run(["python3", "-c", CONNECT, granted]).ok()
    box.assert_stopped(["python3", "-c", CONNECT, other])
