"""Ordinary programs that sandboxes tend to break."""

import shutil

import pytest

POOL = """
import multiprocessing, sys
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(pool.map(abs, [-1, -2, -3]))
"""
SOCKET = """
import os, socket, sys
address = sys.argv[1].replace("@", "\\0")
listener = socket.socket(socket.AF_UNIX)
listener.bind(address)
listener.listen()
if os.fork() == 0:
    client = socket.socket(socket.AF_UNIX)
    client.connect(address)
    client.send(b"connected")
else:
    print(listener.accept()[0].recv(100).decode())
"""
PROGRAM = """
#include <stdio.h>
static int twice(int n) { return 2 * n; }
int main(void) { printf("%d\\n", twice(21)); }
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
def program(box, either):
    box.write("program.c", PROGRAM)
    box.native(either("cc -g -o program program.c")).ok()
    return "./program"


@pytest.mark.parametrize("where", ["", "-p /var/tmp", "-p /dev/shm"])
def test_temporary_files(box, either, where):
    script = f"file=$(mktemp {where}); echo kept > $file; cat $file; rm $file"
    assert box.native(either(script)).ok() == "kept\n"


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_python_process_pools(box, either, method):
    box.write("pool.py", POOL)
    assert box.native(either(["python3", "pool.py", method])).ok() == "[1, 2, 3]\n"


@pytest.mark.parametrize("address", ["socket", "/dev/shm/socket", "@abstract"])
def test_a_unix_socket_between_two_processes(box, either, address):
    if address.startswith("/"):
        box.claim(address)
    assert box.native(either(["python3", "-c", SOCKET, address])).ok() == "connected\n"


def test_a_new_pseudo_terminal(box, either):
    assert box.native(either(["script", "-qec", "tty", "/dev/null"])).ok().startswith("/dev/pts/")


@pytest.mark.parametrize("where", [".", "~", "/tmp"])
def test_files_move_and_link_between_directories(box, either, where):
    # Not mv, which falls back on copying.
    box.native(either(f"cd $(mktemp -d {where}/XXXXXX) && mkdir a b && touch a/f && ln a/f b/g && "
                      "python3 -c 'import os; os.rename(\"a/f\", \"b/f\")' && rm -r \"$PWD\"")).ok()


def test_the_usual_devices(box, either):
    script = "for name in zero random urandom; do head -c4 /dev/$name; done | tee /dev/null | wc -c"
    assert box.native(either(script)).ok() == "12\n"


@needs("gdb")
def test_gdb(box, either, program):
    result = box.native(either(["gdb", "-nx", "-batch", "-ex", "break twice", "-ex", "run", "-ex", "print n",
                                program]))
    assert "$1 = 21" in result.ok()
    assert "randomization" not in result.err


@needs("strace")
def test_strace(box, either, program):
    result = box.native(either(["strace", "-f", "-e", "trace=write", program]))
    assert result.ok() == "42\n"
    assert r'write(1, "42\n", 3)' in result.err


@needs("valgrind")
def test_valgrind(box, either, program):
    result = box.native(either(["valgrind", program]))
    assert result.ok() == "42\n"
    assert "ERROR SUMMARY: 0 errors" in result.err


@needs("chromium")
def test_headless_chromium(box, either):
    page = box.write("page.html", "<p id=sum></p><script>sum.textContent = 6 * 7</script>")
    # Chromium's own sandbox needs new namespaces, which a workload may not make.
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", page.as_uri()]
    assert '<p id="sum">42</p>' in box.native(either(command), timeout=120).ok()
