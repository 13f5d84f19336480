"""What the tests of certificates and of proxies share."""

import contextlib
import ssl
import subprocess

from testnet.servers import HttpServer


def inspect(box, *hosts, **network):
    """Allows the hosts, and has them inspected: each has a request rule."""
    rules = [{"host": host, "requests": ["GET /**"]} for host in hosts]
    box.policy(network={"preset": "locked", "allow": rules, **network})


class Company:
    """A certificate authority that the system does not know."""

    def __init__(self, net, name="Company"):
        self.net, self.directory = net, net.directory()
        self.ca, self.key = self._make("ca", name, "basicConstraints=critical,CA:TRUE",
                                       "keyUsage=keyCertSign")

    def _make(self, stem, subject, *extensions, signed=()):
        paths = self.directory / f"{stem}.pem", self.directory / f"{stem}.key"
        subprocess.run(["openssl", "req", "-x509", "-config", "/dev/null", "-subj", f"/CN={subject}",
                        "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-out", paths[0], "-keyout", paths[1],
                        *(word for e in extensions for word in ("-addext", e)), *signed],
                       check=True, capture_output=True)
        return paths

    def serve(self, name):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*self._make(name, name, f"subjectAltName=DNS:{name}",
                                        signed=["-CA", self.ca, "-CAkey", self.key]))
        return self.net.enter_context(contextlib.closing(HttpServer(name, self.net.host(name), 443, tls=tls)))
