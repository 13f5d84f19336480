"""The test network: a small machine of its own, for every end-to-end test and benchmark.

    python3 tests/testnet [--bin DIR] [--share PATH]... [--env NAME[=VALUE]]... COMMAND [ARG...]
    python3 tests/testnet --bin build python3 -m pytest

COMMAND runs in new user, mount, PID, network, IPC and UTS namespaces, with no route out and an empty
environment. Of the real machine it sees, read-only, the system directories, the checkout and each --share.
Everything else, /etc included, is in memory, and every process ends when COMMAND does. `python3` there is
the system's, this package can be imported, and paddock is on PATH.

COMMAND runs as the test user, so what it creates belongs to that user, but it keeps the namespaces'
capabilities. Whatever a Box or a Network starts has none.

    with Network() as net, Box() as box:            # under pytest: the fixtures `net` and `box`
        site = net.serve_https("example.com")
        assert box.native(["curl", "-sS", site.url]).ok() == "hello from example.com\\n"
        assert box.run(["curl", "-sS", site.url]).status != 0
        box.run(["curl", "-sS", site.url], "--allow", "example.com").ok()

Box: a throw-away home with decoy keys, and a git workspace. One at a time. A command is a list, or a string
for `sh -c`; each call also takes cwd=, env= (additions; None removes), input=, timeout= and Popen's options.

    box.run(command, *flags)        in a sandbox -> Result: .status .out .err .stdout (bytes), and the
                                    assertions .ok(), .failed() (it ran), .refused(*texts) (status 125)
    box.native(command)             the same with no sandbox: the control
    box.assert_stopped(command, *flags)
                                    it fails in a sandbox, and then succeeds without one
    box.paddock(*arguments)         any other paddock command
    box.start(command, *flags)      in the background -> Process: .expect(text) .send(text) .finish() .pid
    box.start_native(command)
    box.write(path, text, mode=)    relative to the workspace, "~/...", or absolute ("/etc/...", "/nix/...");
    box.link(path, target)          all of it is undone when the box closes
    box.policy(**keys)              writes the user's policy
    box.log(*flags)                 `paddock log --json`, parsed; the closing totals only with traffic=True
    box.home  box.work  box.env     DECOY is part of every decoy's content
    box.in_guest                    whether `pytest --tier vm` puts each run in a virtual machine
    Box(root=True)                  the same for real root; needs has_real_root()
    Terminal(box)                   an interactive shell in tmux: .enter(line) .press(key) .expect(text)

A sanitizer's report in any output, or a command that outlasts its time limit, raises AssertionError.

Network: the resolver and the servers. Where a name is expected, an address such as "127.0.0.1" will do.

    net.host(name, *addresses)      makes a name resolve, by default to a fresh public address; returns it
    net.names[name] = ...           a list of addresses, or a function that returns one for each query
    net.queries                     every (name, type) that was asked
    net.serve_http(name, handler=, port=)
    net.serve_https(name, handler=, port=)
                                    -> Server: .url .address .port .requests .connections
                                    handler(Request) returns a body or (status, headers, body);
                                    a body is text, bytes, or an iterator that is sent in chunks;
                                    with status 101, a function of the files to read and write
    net.serve_tcp(name, port, handler)
                                    handler(socket) for each connection
    net.daemon(command, name, port) a real server (nginx, sshd, a database); waits until it accepts
    net.directory()                 a place for its files
    net.certificate(*names)         (certificate, key) paths, signed by CA_FILE, which the system trusts
    PRIVATE_ADDRESS, PUBLIC_IPV6    for net.host(); so is any other documentation address
"""

from testnet.box import DECOY, Box
from testnet.layout import BIN, CA_FILE, PADDOCK, PRIVATE_ADDRESS, PUBLIC_IPV6, UID, USER
from testnet.layout import has_real_root, inside
from testnet.network import Network
from testnet.observe import process_states, snapshot
from testnet.process import HANG_LIMIT, Process, Result, as_argv, wait_until
from testnet.terminal import Terminal

__all__ = [
    "BIN", "Box", "CA_FILE", "DECOY", "HANG_LIMIT", "Network", "PADDOCK", "PRIVATE_ADDRESS", "PUBLIC_IPV6",
    "Process", "Result", "Terminal", "UID", "USER", "as_argv", "has_real_root", "inside", "process_states",
    "snapshot", "wait_until",
]
