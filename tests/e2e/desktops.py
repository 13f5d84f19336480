"""Stand-ins for the user's side of a desktop: a terminal that shows its bytes, and programs on PATH."""

import fcntl
import os
import select
import struct
import termios
import zlib

from testnet import wait_until


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


PNG = (b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", struct.pack(">2I5B", 1, 1, 8, 0, 0, 0, 0)) +
       _chunk(b"IDAT", zlib.compress(b"\0\0")) + _chunk(b"IEND", b""))


class Wire:
    """A pty whose far end the test holds, so that it sees and sends exactly what a terminal would."""

    def __init__(self, box):
        self._master, self.device = os.openpty()
        box.callback(os.close, self._master)
        box.callback(os.close, self.device)
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.streams = {"stdin": self.device, "stdout": self.device, "stderr": self.device}
        self._seen = b""

    def seen(self):
        while select.select([self._master], [], [], 0)[0]:
            self._seen += os.read(self._master, 65536)
        return self._seen

    def expect(self, text, count=1):
        wait_until(lambda: self.seen().count(text) >= count,
                   lambda: f"the terminal gets {text!r}:\n{self.seen()!r}")
        return self._seen

    def send(self, text):
        os.write(self._master, text)


def install(box, name, script):
    """Puts a shell script on the host's PATH, out of every workload's reach."""
    box.write(f"~/bin/{name}", f"#!/bin/sh\n{script}\n", mode=0o755)
    if not box.env["PATH"].startswith(f"{box.home}/bin:"):
        box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"


def install_browser(box, then=":"):
    """Returns a function that lists what the host's browser was given, one item for each argument."""
    install(box, "xdg-open", f'printf "%s\\n" "$@" >> ~/opened; {then}')
    opened = box.write("~/opened")
    return lambda: opened.read_text().splitlines()
