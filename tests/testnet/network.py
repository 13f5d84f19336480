"""One test's hosts: their names, addresses and servers."""

import contextlib
import ipaddress
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from testnet import authority, layout
from testnet.process import Process, wait_until
from testnet.resolver import Resolver
from testnet.servers import HttpServer, Server

_DOCUMENTATION_IPV6 = ipaddress.ip_network("2001:db8::/32")


def _accepts(address, port):
    with contextlib.suppress(ConnectionRefusedError), socket.create_connection((address, port)):
        return True
    return False


class Network(contextlib.ExitStack):
    certificate = staticmethod(authority.certificate)

    def __init__(self):
        super().__init__()
        layout.require_inside()
        resolver = self._own(Resolver())
        self.names, self.queries = resolver.names, resolver.queries
        self._fresh = (f"192.0.2.{number}" for number in range(10, 255))

    def _own(self, thing):
        self.callback(thing.close)
        return thing

    def host(self, name, *addresses):
        """Returns the name's first address. With none given, a name that is known keeps its own."""
        if authority.is_address(name):
            addresses = (name,)
        elif addresses or name not in self.names:
            addresses = self.names[name] = list(addresses) or [next(self._fresh)]
        else:
            addresses = self.names[name]
        for address in addresses:
            if ipaddress.ip_address(address) in _DOCUMENTATION_IPV6:
                subprocess.run(["ip", "address", "replace", address, "dev", "lo", "nodad"], check=True)
        return addresses[0]

    def serve_tcp(self, name, port, handler):
        return self._own(Server(self.host(name), port, handler))

    def serve_http(self, name, handler=None, port=80):
        return self._own(HttpServer(name, self.host(name), port, handler))

    def serve_https(self, name, handler=None, port=443, names=None):
        """`names` are the certificate's, where they should differ from the server's."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*self.certificate(*(names or [name])))
        return self._own(HttpServer(name, self.host(name), port, handler, tls))

    def directory(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=layout.STATE)))

    def daemon(self, command, name, port, env=None):
        """Starts a server that stays in the foreground. It may bind any port without privilege."""
        home = self.directory()
        env = {"PATH": layout.SYSTEM_PATH, "HOME": str(home), "LANG": "C.UTF-8", **(env or {})}
        address = self.host(name)
        process = self._own(Process(command, cwd=home, env=env))
        wait_until(lambda: not process.running() or _accepts(address, port), f"{name} listens on {port}")
        assert process.running(), process.finish()
        return process
