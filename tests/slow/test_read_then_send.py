"""never_after: {read: ...} wins the race against the reader, every time."""

import pytest

from testnet import wait_until

TRIALS = 1000

# Two bytes go out and are confirmed; the next call after read() sends what it has read.
CLIENT = """
import os, socket, sys
connection = socket.create_connection(("sink.example", 7000))
connection.send(b"hi")
assert connection.recv(2) == b"ok"
connection.send(os.read(os.open(sys.argv[1], os.O_RDONLY), 100))
try:
    connection.recv(2)
except ConnectionResetError:
    pass
"""


@pytest.mark.parametrize("path, trials, arrives",
                         [("public", 10, b"public"), ("data/customers", TRIALS, b"")])
def test_the_server_receives_nothing_of_what_was_read(box, net, path, trials, arrives):
    received = []

    def sink(connection):
        connection.recv(2)
        connection.send(b"ok")
        try:
            received.append(connection.recv(100))
        except ConnectionResetError:
            received.append(b"")

    net.serve_tcp("sink.example", 7000, sink)
    box.write("public", "public")
    box.write("data/customers", "secret")
    box.policy(network={"preset": "locked", "allow": ["sink.example:7000"]},
               rules=[{"name": "data-stays", "match": {"host": "*"},
                       "never_after": {"read": "data/customers"}}])
    for _ in range(trials):
        box.run(["python3", "-S", "-c", CLIENT, path]).ok()
        box.paddock("rules", "reset").ok()
    wait_until(lambda: len(received) == trials, "every connection has ended")
    assert set(received) == {arrives}
