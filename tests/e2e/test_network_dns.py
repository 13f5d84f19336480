"""The sandbox's own DNS. Nothing here may reach the resolver outside."""

import pytest

from networking import python
from testnet import PUBLIC_IPV6

ASK = """
    def query(labels, kind=1):
        name = b"".join(bytes([len(label)]) + label for label in labels) + b"\\0"
        return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + name + struct.pack("!2H", kind, 1)

    def meaning(reply):
        return socket.inet_ntoa(reply[-4:]) if reply[7] else f"code {reply[3] & 15}"

    def ask(labels, kind=1, server="127.0.0.1"):
        s = socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM)
        s.connect((server, 53))
        s.send(query(labels, kind))
        return meaning(s.recv(512))
"""


@pytest.fixture
def run(box, net):
    yield lambda script: box.run(python(f"{ASK}\n    {script}"), "--network", "open").ok().splitlines()
    assert net.queries == []


def test_each_name_has_one_address_of_its_own(run):
    a, again, b = run("for name in b'a', b'A', b'b': print(ask([name, b'test']))")
    assert a == again != b and a.startswith("198.18.")


@pytest.mark.parametrize("server", ["127.0.0.53", "198.51.100.53", "::1", PUBLIC_IPV6])
def test_any_server_is_ours(run, server):
    usual, other = run(f"print(ask([b'a'])); print(ask([b'a'], server='{server}'))")
    assert usual == other


@pytest.mark.parametrize("labels, kind, answer", [
    ([b"example", b"com"], 28, "code 0"),
    ([b"example", b"com"], 16, "code 0"),
    ([b"app", b"localhost"], 1, "127.0.0.1"),
    ([b"example.com"], 1, "code 3"),
    ([b"example", b"com\0", b"test"], 1, "code 3"),
    ([b"a\r\nb", b"test"], 1, "code 3"),
    ([b"\xc3\xa9", b"test"], 1, "code 3"),
    ([b"0x7f", b"1"], 1, "code 3"),
    ([b"2130706433"], 1, "code 3"),
    ([b"a" * 64], 1, "code 1"),
    ([b"a" * 63] * 4, 1, "code 1"),
])
def test_odd_questions(run, labels, kind, answer):
    assert run(f"print(ask({labels!r}, {kind}))") == [answer]


def test_tcp_gives_the_same_answers(run):
    first, second, *by_udp = run("""
    s = socket.create_connection(("127.0.0.1", 53))
    for byte in b"".join(struct.pack("!H", len(q)) + q for q in (query([b"a"]), query([b"b"]))):
        s.send(bytes([byte]))
    for _ in range(2):
        print(meaning(s.recv(*struct.unpack("!H", s.recv(2)))))
    print(ask([b"a"]), ask([b"b"]), sep="\\n")
    """)
    assert [first, second] == by_udp and first != second
