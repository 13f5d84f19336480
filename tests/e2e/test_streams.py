"""Standard input, output and error, and other descriptors."""

import random
import shlex
import signal

import pytest

BINARY = bytes(range(256)) + random.Random(1).randbytes(3_000_000)


def test_binary_data_passes_unchanged(box, either):
    result = box.native(either(["cat"]), input=BINARY)
    assert (result.status, result.stdout == BINARY, result.stderr) == (0, True, b"")


def test_output_and_error_stay_apart(box, either):
    result = box.native(either(r"printf 'out\r\n'; printf 'err\0\n' >&2"))
    assert (result.stdout, result.stderr) == (b"out\r\n", b"err\0\n")


@pytest.mark.parametrize("source, sink", [("/dev/stdin", "/dev/stdout"), ("/dev/fd/0", "/dev/fd/1")])
def test_pipes_can_be_opened_by_name(box, either, source, sink):
    result = box.native(either(f"cat {source} > {sink}; echo err > /dev/stderr"), input="data")
    assert (result.status, result.out, result.err) == (0, "data", "err\n")


def test_redirected_files_outside_the_sandbox_can_be_opened_by_name(box, either):
    box.write("~/in", "data")
    copy = shlex.join(either("cat /dev/stdin > /dev/stdout; echo err > /dev/stderr"))
    box.native(f"{copy} < ~/in > ~/out 2> ~/err").ok()
    assert [box.path(name).read_text() for name in ("~/out", "~/err")] == ["data", "err\n"]


def test_a_file_given_as_input_cannot_be_reopened_for_writing(box):
    given = box.write("~/in", "data")
    overwrite = "echo changed > /dev/stdin"
    box.native(f"{shlex.join(box.sandboxed(overwrite))} < ~/in").failed()
    assert given.read_text() == "data"
    box.native(f"exec < ~/in; {overwrite}").ok()
    assert given.read_text() == "changed\n"


def test_process_substitution_works_outside_and_inside(box, either):
    command = shlex.join(either(["bash", "-c", 'cat "$1" <(echo inner)', "bash"]))
    assert box.native(["bash", "-c", f"{command} <(echo outer)"]).ok() == "outer\ninner\n"


def test_unread_input_is_left_for_the_next_command(box, either):
    assert box.native(f"{shlex.join(either('read line'))}; cat", input="first\nsecond\n").ok() == "second\n"


def test_a_reader_that_leaves_ends_the_writer(box, either):
    result = box.native(["bash", "-c", f"{shlex.join(either(['yes']))} | head -1; echo ${{PIPESTATUS[0]}}"])
    assert result.ok().split() == ["y", str(128 + signal.SIGPIPE)]


def test_closed_standard_descriptors_do_no_harm(box, either):
    box.native(f"{shlex.join(either('echo written > file'))} <&- >&- 2>&-").ok()
    assert box.path("file").read_text() == "written\n"


def test_a_directory_as_input_is_refused(box):
    read = "cat /dev/stdin/id_ed25519"
    box.native(f"exec < ~/.ssh; {read}").ok()
    box.native(f"{shlex.join(box.sandboxed(read))} < ~/.ssh").refused("directory")


def test_a_unix_socket_that_could_go_elsewhere_is_refused(box):
    """It would still belong to the host's network, and so to the host's abstract names."""
    def run_with(end):
        return box.native(["python3", "-c", f"import os, socket, sys; pair = {end}; "
                           "os.dup2(pair[0].fileno(), 0); os.execv(sys.argv[1], sys.argv[1:])",
                           *box.sandboxed("true")])

    run_with("socket.socketpair()").ok()
    run_with("socket.socketpair(type=socket.SOCK_SEQPACKET)").ok()
    run_with("socket.socketpair(type=socket.SOCK_DGRAM)").refused("socket", "pipe")
    run_with("[socket.socket(socket.AF_UNIX)]").refused("socket", "pipe")


def test_a_network_socket_as_input_is_refused(box, net):
    server = net.serve_tcp("127.0.0.1", 7000, lambda peer: peer.sendall(b"greeting\n"))
    redirect = f"< /dev/tcp/127.0.0.1/{server.port}"
    sandboxed = shlex.join(box.sandboxed("cat"))
    assert box.native(["bash", "-c", f"cat {redirect} | {sandboxed}"]).ok() == "greeting\n"
    box.native(["bash", "-c", f"{sandboxed} {redirect}"]).refused("socket", "pipe")
