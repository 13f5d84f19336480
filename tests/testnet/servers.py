"""TCP, HTTP and HTTPS servers that run as threads and record what reaches them."""

import contextlib
import dataclasses
import email.message
import http.server
import socket
import threading


@dataclasses.dataclass
class Request:
    method: str
    path: str
    headers: email.message.Message
    body: bytes


class Server:
    """Calls handler(socket) in a thread for each connection. `connections` lists the peers."""

    def __init__(self, address, port, handler, tls=None):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, port), family=family, backlog=1024)
        self.address, self.port = self._listener.getsockname()[:2]
        self.connections = []
        self._handler, self._tls = handler, tls
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self):
        if self._thread.is_alive():
            self._listener.shutdown(socket.SHUT_RDWR)
            self._thread.join()
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):  # how close() ends the loop
            while True:
                connection, peer = self._listener.accept()
                self.connections.append(peer)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        # Clients that hang up or refuse the handshake are what many tests are about.
        with contextlib.suppress(OSError), connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as stream:
                self._handler(stream)


class HttpServer(Server):
    def __init__(self, name, address, port, handler=None, tls=None):
        self.requests = []
        self.respond = handler or (lambda request: f"hello from {name}\n")
        super().__init__(address, port, lambda stream: _Exchange(stream, None, self), tls)
        scheme, usual_port = ("https", 443) if tls else ("http", 80)
        host = f"[{name}]" if ":" in name else name
        self.url = f"{scheme}://{host}/" if self.port == usual_port else f"{scheme}://{host}:{self.port}/"


def _as_bytes(data):
    return data.encode() if isinstance(data, str) else data


class _Exchange(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def _read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0].strip() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def _write_chunks(self, chunks):
        for chunk in filter(None, map(_as_bytes, chunks)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _switch_protocols(self, headers, converse):
        self.send_response(101)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = True
        converse(self.rfile, self.wfile)

    def _handle(self):
        request = Request(self.command, self.path, self.headers, self._read_body())
        self.server.requests.append(request)
        response = self.server.respond(request)
        status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
        if status == 101:
            return self._switch_protocols(headers, body)
        body = _as_bytes(body)
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}

        self.send_response(status)
        for name, value in {**headers, **framing}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body) if whole else self._write_chunks(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _handle
