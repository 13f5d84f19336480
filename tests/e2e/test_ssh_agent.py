"""The filtering agent's protocol, spoken by hand. The real ssh-agent is behind it."""

import socket
import struct
import threading

import pytest

from networking import curl, needs, python
from sshing import HOST, KEY, ask, blob, log_in, make_key, sign_request, start_agent, strings, trust, uses
from testnet import wait_until

pytestmark = needs("ssh")

FAILURE, SUCCESS, SIGNED = 5, 6, 14
SESSION = bytes(range(32))

# Each argument is what to send on one connection, all at once. Prints the types of the replies.
CLIENT = """
import os
for argument in sys.argv[1:]:
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(os.environ["SSH_AUTH_SOCK"])
        s.sendall(bytes.fromhex(argument))
        s.shutdown(socket.SHUT_WR)
        replies = s.makefile("rb")
        while length := replies.read(4):
            print(replies.read(int.from_bytes(length, "big"))[0], end=" ")
    print()
"""


def converse(box, *connections):
    lines = box.run(python(CLIENT, *(strings(*messages).hex() for messages in connections))).ok().splitlines()
    return [[int(word) for word in line.split()] for line in lines]


def binding(host, signature, session=SESSION, forwarding=False):
    fields = strings(b"session-bind@openssh.com", blob(host), session, signature)
    return b"\x1b" + fields + bytes([forwarding])


def login(key, session=SESSION, host=None):
    method = b"publickey-hostbound-v00@openssh.com" if host else b"publickey"
    return (strings(session) + b"\x32" + strings(b"git", b"ssh-connection", method) + b"\x01" +
            strings(b"ssh-ed25519", blob(key), *([blob(host)] if host else [])))


def file_to_sign(namespace):
    return b"SSHSIG" + strings(namespace, b"", b"sha512", bytes(64))


@pytest.mark.parametrize("kind, bits, flags", [("ed25519", None, 0), ("ecdsa", 256, 0), ("rsa", 2048, 4)])
def test_a_log_in_needs_a_true_binding_to_its_own_session(box, net, kind, bits, flags):
    key, other = log_in(box, net)
    host, stranger = make_key(box, "~/host", kind, bits), make_key(box, "~/stranger")
    trust(box, HOST, host)
    box.policy(ssh={"keys": [KEY], "hosts": [HOST], "sign_commits": True})
    servers = start_agent(box, net, host, stranger)
    signature = ask(servers, sign_request(host, SESSION, flags))[5:]
    strangers = ask(servers, sign_request(stranger, SESSION))[5:]
    bound, sign = binding(host, signature), sign_request(key, login(key))

    cases = [
        ([bound, sign], [SUCCESS, SIGNED]),
        ([bound, sign_request(key, login(key, host=host))], [SUCCESS, SIGNED]),
        ([sign], [FAILURE]),
        ([binding(host, signature[:-1] + bytes([signature[-1] ^ 1])), sign], [FAILURE, FAILURE]),
        ([binding(host, strangers), sign], [FAILURE, FAILURE]),
        ([binding(host, signature, bytes(32)), sign_request(key, login(key, bytes(32)))], [FAILURE, FAILURE]),
        ([binding(stranger, strangers), sign], [SUCCESS, FAILURE]),
        ([binding(host, signature, forwarding=True), bound, sign], [FAILURE, FAILURE, FAILURE]),
        ([bound, bound, sign], [SUCCESS, FAILURE, FAILURE]),
        ([bound, sign_request(key, login(key, bytes(32)))], [SUCCESS, FAILURE]),
        ([bound, sign_request(key, login(key, host=stranger))], [SUCCESS, FAILURE]),
        ([bound, sign_request(key, login(other))], [SUCCESS, FAILURE]),
        ([bound, sign_request(other, login(other))], [SUCCESS, FAILURE]),
        ([bound, sign_request(key, login(key) + b"\0")], [SUCCESS, FAILURE]),
        ([bound, sign_request(key, file_to_sign(b"git"))], [SUCCESS, FAILURE]),
        ([sign_request(key, file_to_sign(b"git"))], [SIGNED]),
        ([sign_request(key, file_to_sign(b"file"))], [FAILURE]),
        ([sign_request(other, file_to_sign(b"git"))], [FAILURE]),
        ([sign_request(key, b"anything")], [FAILURE]),
    ]
    if kind == "rsa":
        with_sha1 = ask(servers, sign_request(host, SESSION))[5:]
        cases.append(([binding(host, with_sha1), sign], [FAILURE, FAILURE]))
    assert converse(box, *(sent for sent, _ in cases)) == [wanted for _, wanted in cases]
    replies = [reply for _, wanted in cases for reply in wanted if reply != SUCCESS]
    assert [verdict for _, verdict in uses(box)] == ["allow" if r == SIGNED else "deny" for r in replies]


def test_the_agent_cannot_be_changed(box, net):
    log_in(box, net)
    make_key(box, "planted")
    box.policy(ssh={"keys": [KEY]})
    before = box.native("ssh-add -l").ok()

    box.run("! ssh-add planted && ! ssh-add -d ~/.ssh/work.pub && ! ssh-add -D").ok()
    assert box.native("ssh-add -l").ok() == before
    for what in ("add a key", "remove a key", "remove all keys"):
        assert (f"a request to {what}", "deny") in uses(box)
    lock, query = b"\x16" + strings(b"password"), b"\x1b" + strings(b"query")
    assert converse(box, [lock, query, b"\xff", b"\x0d"]) == [[FAILURE] * 4]
    assert ask(box.env["SSH_AUTH_SOCK"], lock)[0] == SUCCESS


def test_limits(box, net):
    log_in(box, net)
    box.policy(ssh={"keys": [KEY]})
    assert "262144 bytes" in box.run(python(CLIENT, struct.pack(">I", 1 << 30).hex())).err
    result = box.run(python("""
        clients = [socket.socket(socket.AF_UNIX) for _ in range(65)]
        for s in clients:
            s.connect("/.paddock/ssh-agent")
        assert clients[64].recv(1) == b""
        clients[63].sendall(b"\\0\\0\\0\\1\\x0b")
        assert clients[63].recv(5)[4] == 12
    """))
    assert result.status == 0 and "limit of 64 connections" in result.err


def test_a_slow_key_holds_nothing_else_up(box, net):
    key, _ = log_in(box, net)
    real, asked, touched = box.env["SSH_AUTH_SOCK"], threading.Event(), threading.Event()
    listener = net.enter_context(socket.socket(socket.AF_UNIX))
    box.env["SSH_AUTH_SOCK"] = net.directory() / "slow"
    listener.bind(str(box.env["SSH_AUTH_SOCK"]))
    listener.listen()

    def serve():
        with listener.accept()[0] as client:
            while message := client.recv(1 << 16)[4:]:
                if message[0] == 13:
                    asked.set()
                    touched.wait(30)
                client.sendall(strings(ask(real, message)))

    for _ in range(3):  # paddock's trial, ssh-keygen, ssh-add
        threading.Thread(target=serve, daemon=True).start()
    box.policy(ssh={"keys": [KEY], "sign_commits": True})
    fetch = " ".join(curl(net.serve_http("example.com").url))
    sign = f"ssh-keygen -Y sign -n git -f {key}.pub < README.md"
    run = box.start(f"{sign} & read _; ssh-add -l && {fetch}; wait", "--allow", "example.com")

    wait_until(asked.is_set, "the key is asked")
    run.send("\n")
    assert "work" in run.expect("hello from example.com")
    touched.set()
    assert "BEGIN SSH SIGNATURE" in run.finish().ok()


def test_an_agent_that_goes_away_is_reported(box, net):
    log_in(box, net)
    box.policy(ssh={"keys": [KEY]})
    run = box.start("ssh-add -l; read _; ssh-add -l")
    run.expect("work")
    box.env["SSH_AUTH_SOCK"].unlink()
    assert "cannot reach your SSH agent" in run.finish("\n").failed()
