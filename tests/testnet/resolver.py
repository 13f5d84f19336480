"""A DNS server that answers from a table and records every question."""

import contextlib
import ipaddress
import socket
import struct
import threading

from testnet import layout

_TYPES = {1: "A", 28: "AAAA"}
_TYPE_OF_VERSION = {4: 1, 6: 28}
_RESPONSE, _NO_SUCH_NAME = 0x8580, 3
_NAME_IN_QUESTION = 0xC00C


class Resolver:
    def __init__(self):
        self.names = {}
        self.queries = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((layout.RESOLVER_ADDRESS, 53))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        with contextlib.suppress(OSError):  # reports ENOTCONN, but still wakes the reader
            self._socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._socket.close()

    def _serve(self):
        while True:
            query, peer = self._socket.recvfrom(4096)
            if peer is None:
                return
            try:
                self._socket.sendto(self._answer(query), peer)
            except (IndexError, struct.error):
                self.queries.append((repr(query), "malformed"))

    def _answer(self, query):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1:at + 1 + length].decode("latin-1"))
            at += 1 + length
        kind, _ = struct.unpack_from("!HH", query, at + 1)
        name = ".".join(labels).lower()
        self.queries.append((name, _TYPES.get(kind, str(kind))))

        known = self.names.get(name)
        addresses = map(ipaddress.ip_address, known() if callable(known) else known or [])
        # A lifetime of zero, so that nothing caches an answer that the test goes on to change.
        records = [struct.pack("!HHHIH", _NAME_IN_QUESTION, kind, 1, 0, len(address.packed)) + address.packed
                   for address in addresses if _TYPE_OF_VERSION[address.version] == kind]
        flags = _RESPONSE | (_NO_SUCH_NAME if known is None else 0)
        header = query[:2] + struct.pack("!HHHHH", flags, 1, len(records), 0, 0)
        return header + query[12:at + 5] + b"".join(records)
