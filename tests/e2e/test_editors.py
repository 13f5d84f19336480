"""paddock as the agent command of an editor: a real MCP server, spoken to over standard input and output."""

import json
import os
import signal
import socket

import pytest

from testnet import HANG_LIMIT


class Editor:
    def __init__(self, box, command, flags, transport):
        if transport == "sockets":  # what Node's child_process, and so VS Code, hands out
            (ours_out, stdin), (ours_in, stdout) = ([end.detach() for end in socket.socketpair()]
                                                    for _ in range(2))
        else:
            (stdin, ours_out), (ours_in, stdout) = os.pipe(), os.pipe()
        self.process = box.start(command, *flags, stdin=stdin, stdout=stdout)
        os.close(stdin)
        os.close(stdout)
        self.requests = box.enter_context(open(ours_out, "w"))
        self.replies = box.enter_context(open(ours_in))
        self.last_id = 0

    def call(self, method, **params):
        self.last_id += 1
        print(json.dumps({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
              file=self.requests, flush=True)
        while (reply := json.loads(self.replies.readline())).get("id") != self.last_id:
            pass
        return reply["result"]


@pytest.fixture(autouse=True)
def bounded():
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the exchange hangs"))
    signal.alarm(2 * HANG_LIMIT)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("transport, ending", [("pipes", "close"), ("sockets", "close"), ("sockets", "kill")])
def test_a_long_exchange_and_a_clean_end(box, peers, transport, ending):
    server = ["node", f"{peers}/@modelcontextprotocol/server-everything/dist/index.js", "stdio"]
    editor = Editor(box, server, ["--read", peers], transport)
    assert editor.call("initialize", protocolVersion="2025-03-26", capabilities={},
                       clientInfo={"name": "editor", "version": "1"})["serverInfo"]
    for message in [*map(str, range(50)), "é\n" * 200_000]:
        reply = editor.call("tools/call", name="echo", arguments={"message": message})
        assert reply["content"][0]["text"].endswith(message)

    if ending == "close":
        editor.requests.close()
    else:
        editor.process.signal(signal.SIGKILL)
    assert editor.replies.read() == ""  # nothing is left to hold it open
    result = editor.process.finish()
    assert result.status == (0 if ending == "close" else -signal.SIGKILL) and "paddock:" not in result.err
