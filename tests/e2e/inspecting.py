"""What the test_inspection_* files share."""

import importlib.util
import ssl

import pytest

from networking import python
from testnet.servers import Server

HOST = "api.example"
EVERYTHING = ["* /**", "WEBSOCKET /**"]

RAW_CLIENT = f"""
def dial(port=443, name={HOST!r}, sni=None, alpn=None):
    s = socket.create_connection((name, port))
    if port == 80:
        return s
    context = ssl.create_default_context()
    if alpn:
        context.set_alpn_protocols([alpn])
    return context.wrap_socket(s, server_hostname=sni or name)

def read_until(s, mark):
    heard = b""
    while not heard.endswith(mark) and (byte := s.recv(1)):
        heard += byte
    return heard

def ask(request, port=443):
    with dial(port) as s:
        s.sendall(request)
        return read_all(s).decode()
"""

# Frames by hand, for what no library would send.
FRAMES = """
def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload

def request(stream, *more, authority=%r, path="/", body=b""):
    method = "POST" if body else "GET"
    fields = [(":method", method), (":scheme", "https"), (":path", path), (":authority", authority), *more]
    block = b"".join(bytes([0, len(n), *n.encode(), len(v), *v.encode()]) for n, v in fields)
    return frame(1, 4, stream, block) + frame(0, 1, stream, body) if body else frame(1, 5, stream, block)

def start(**where):
    s = dial(alpn="h2", **where)
    s.sendall(b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n" + frame(4, 0, 0))
    return s, s.makefile("rb")

def until_end(f):
    body = b""
    while head := f.read(9):
        payload = f.read(int.from_bytes(head[:3], "big"))
        body += payload if head[3] == 0 else b""
        if head[3] in (3, 7) or (head[3] in (0, 1) and head[4] & 1):
            return {3: "reset", 7: "goaway"}.get(head[3], body.decode())
""" % HOST

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    log_format brief escape=none '$connection $server_protocol $ssl_session_reused $request_uri';
    access_log access.log brief;
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    server {{
        listen {address}:443 ssl {protocol};
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        root {root};
        client_max_body_size 0;
        dav_methods PUT;
        {settings}
    }}
}}
"""


def needs_module(name):
    return pytest.mark.skipif(not importlib.util.find_spec(name), reason=f"needs Python's {name}")


def inspect(box, *hosts, requests=EVERYTHING, **keys):
    entries = [{"host": host, "requests": requests} for host in hosts or [HOST]]
    box.policy(network={"preset": "locked", "allow": entries, **keys})


def raw(script, *arguments):
    """A Python client that has dial, read_until and ask."""
    command = python(script, *arguments)
    command[2] = RAW_CLIENT + command[2]
    return command


def requests_logged(box):
    return [(entry["target"], entry["verdict"]) for entry in box.log() if entry.get("kind") == "request"]


def read_head(connection):
    heard = b""
    while not heard.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        heard += byte
    return heard


def server_context(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def serve_tls(net, handler):
    """As net.serve_tcp, for HOST's port 443."""
    net.callback(Server(net.host(HOST), 443, handler, server_context(*net.certificate(HOST))).close)


class Nginx:
    def __init__(self, net, protocol="", settings=""):
        self.root = net.directory()
        certificate, key = net.certificate(HOST)
        config = self.root / "nginx.conf"
        config.write_text(NGINX.format(address=net.host(HOST), protocol=protocol, certificate=certificate,
                                       key=key, root=self.root, settings=settings))
        self._process = net.daemon(["nginx", "-e", "stderr", "-p", self.root, "-c", config], HOST, 443)

    def served(self):
        """Stops it. For each request: the connection's number, protocol, "r" if resumed, and target."""
        self._process.close()
        return [line.split(" ") for line in (self.root / "access.log").read_text().splitlines()]
