"""docker and its like explain the safe way inside, and are themselves once their socket is granted."""

import http.server
import shutil
import socketserver
import threading

import pytest

CLIENTS = ["docker", "docker-compose", "podman"]
needs_docker = pytest.mark.skipif(not shutil.which("docker"), reason="docker's client is not installed")


class Engine(http.server.BaseHTTPRequestHandler):
    """As much of an engine as `docker ps` needs."""

    def do_GET(self):
        body = b'[{"Id": "c0ffee", "Names": ["/database"]}]' if "containers" in self.path else b""
        self.send_response(200)
        self.send_header("Api-Version", "1.44")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def serve_engine(box, path):
    server = box.enter_context(socketserver.ThreadingUnixStreamServer(str(box.claim(path)), Engine))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    box.callback(server.shutdown)
    return server.server_address


def test_each_client_names_the_safe_way(box):
    for name in CLIENTS:
        box.write(f"~/bin/{name}", f"#!/bin/sh\necho the real {name}\n", mode=0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    for name in CLIENTS:
        result = box.run([name, "ps"])
        assert (result.status, result.out) == (1, "")
        assert "--host-port 5432" in result.err and "sockets:" not in result.err
    assert box.run("docker --version && docker compose config").ok() == "the real docker\n" * 2
    assert box.run("podman ps", "--env", "CONTAINER_HOST=tcp://localhost:1").ok() == "the real podman\n"


@pytest.mark.skipif(shutil.which("podman"), reason="podman is installed")
def test_a_client_that_is_not_installed_is_not_there(box):
    assert box.run("command -v podman || echo none").ok() == "none\n"


@needs_docker
@pytest.mark.parametrize("path", ["/run/docker.sock", "~/.docker/desktop/docker.sock"])
def test_the_real_client_works_once_its_socket_is_granted(box, path):
    socket = serve_engine(box, path)
    listing = "ps --format '{{.Names}}'"
    assert "--host-port" in box.run(f"docker {listing}").err
    box.assert_stopped(f"docker -H unix://{socket} {listing}")
    box.policy(files={"sockets": [socket]})
    assert box.run(f"docker {listing}").ok() == "database\n"
