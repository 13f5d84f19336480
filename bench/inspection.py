"""An inspected host with a secret bound, against direct and against an nginx that re-encrypts."""

import functools
import os
import re
import socket
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compare import Comparison, interleave
from relay import CLIENTS, MIB, SMALL_BYTES, Transfer, requests_a_second, seconds_for
from testnet import CA_FILE, Box, Network
from testnet.nginx import start_nginx

ORIGIN, PROXY, SINK = "origin.example", "proxy.example", "sink.example"
# They choose the protocol between the gateway and the server. nginx as a proxy can speak only the first.
HTTP1_PORT, HTTP2_PORT = 443, 8443
CREDENTIAL = '-H "Authorization: Bearer $TOKEN"'
SECRET = "made-up-3f9a1c07d2b84e65a0c1"

ORIGIN_CONFIG = """
    access_log off;
    server {{
        listen {address}:443 ssl;
        listen {address}:8443 ssl http2;
        root {root};
        if ($http_authorization != "Bearer {secret}") {{ return 401; }}
        location /small {{ return 200 {small}; }}
        location /last {{ keepalive_timeout 0; return 200 {small}; }}
    }}
"""
PROXY_CONFIG = """
    access_log access.log;
    upstream origin {{ server {origin}:443; keepalive 64; keepalive_requests 10000000; }}
    server {{
        listen {address}:443 ssl;
        listen {address}:8443 ssl http2;
        location / {{
            proxy_pass https://origin;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_set_header Authorization "Bearer {secret}";
            proxy_ssl_protocols TLSv1.3;
            proxy_ssl_verify on;
            proxy_ssl_name {name};
            proxy_ssl_trusted_certificate {roots};
            proxy_buffer_size 64k;
            proxy_buffers 8 64k;
            proxy_max_temp_file_size 0;
        }}
    }}
"""


@dataclass(frozen=True)
class Sizes:
    rounds: int
    large_mib: int
    requests: int
    connections: int
    huge_mib: int


def start_servers(net: Network, sizes: Sizes) -> None:
    root = net.directory()
    with open(root / "large", "wb") as large:
        large.writelines([os.urandom(MIB)] * sizes.large_mib)
    with open(root / "huge", "wb") as huge:
        huge.truncate(sizes.huge_mib * MIB)
    start_nginx(net, ORIGIN, ORIGIN_CONFIG.format(address=net.host(ORIGIN), root=root, secret=SECRET,
                                                  small="x" * SMALL_BYTES))
    start_nginx(net, PROXY, PROXY_CONFIG.format(address=net.host(PROXY), origin=net.host(ORIGIN), name=ORIGIN,
                                                roots=CA_FILE, secret=SECRET))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*net.certificate(SINK))
    net.serve_tcp(SINK, 443, functools.partial(discard_upload, context))


def discard_upload(context: ssl.SSLContext, connection: socket.socket) -> None:
    with context.wrap_socket(connection, server_side=True) as stream, stream.makefile("rb") as reader:
        head = b"".join(iter(reader.readline, b"\r\n"))
        left = int(re.findall(rb"Content-Length: (\d+)", head)[0])
        while left > 0 and (piece := reader.read(min(left, MIB))):
            left -= len(piece)
        stream.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")


def run(box: Box, way: str, command: str) -> str:
    """`command` finds the host in $HOST. The origin answers only to the real secret."""
    script = f'HOST={PROXY if way == "nginx" else ORIGIN}; {command} {CREDENTIAL}'
    return str((box.run if way == "paddock" else box.native)(script, env={"TOKEN": SECRET}, timeout=600).ok())


def fetch(box: Box, way: str, options: str) -> list[Transfer]:
    curl = r"curl -sS --fail --fail-early -o /dev/null -w '%{size_download} %{num_connects} %{time_total}\n'"
    return [Transfer(*map(float, line.split())) for line in run(box, way, f"{curl} {options}").splitlines()]


def peak_mib(box: Box, transfers: Sequence[str]) -> list[float]:
    """The gateway's peak resident memory after each of these calls of curl, all in one run."""
    curl = f"curl -sS --fail -o /dev/null -H Expect: {CREDENTIAL}"
    process = box.start("set -e; " + "".join(f"{curl} {each}; echo done; read _; " for each in transfers),
                        env={"TOKEN": SECRET})
    peaks = []
    for _ in transfers:
        process.expect("done", timeout=600)
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in box.native(
            ["pgrep", "-P", str(process.pid), "-x", "paddock-gateway"]).ok().split())
        peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", next(statuses))[0]) / 1024)
        process.send("\n")
    process.finish().ok()
    return peaks


def measure_memory(box: Box, sizes: Sizes) -> list[Comparison]:
    first_mib = sizes.huge_mib // 20
    for name, mib in ("first", first_mib), ("huge", sizes.huge_mib):
        with open(box.path(name), "wb") as file:
            file.truncate(mib * MIB)
    huge = f"https://{ORIGIN}:{HTTP2_PORT}/huge"
    # The first is read slowly, so that the baseline includes a full HTTP/2 window.
    peaks = {"download": peak_mib(box, [f"--limit-rate 50M -r 0-{first_mib * MIB} {huge}", huge]),
             "upload": peak_mib(box, [f"-T {name} https://{SINK}/" for name in ("first", "huge")])}
    return [Comparison(f"gateway's peak memory after an inspected {what} of {sizes.huge_mib} MiB, "
                       f"against after {first_mib} MiB", "MiB", [after], [before], at_most=1.25)
            for what, (before, after) in peaks.items()]


def measure(box: Box, net: Network, sizes: Sizes) -> list[Comparison]:
    start_servers(net, sizes)
    hosts = [ORIGIN, f"{ORIGIN}:{HTTP2_PORT}", SINK]
    box.policy(network={"allow": [{"host": host, "requests": ["GET /**", "PUT /**"]} for host in hosts]},
               secrets={"TOKEN": {"from": "env", "hosts": hosts}})

    def mib_a_second(port: int, way: str) -> float:
        version = "--http1.1" if port == HTTP1_PORT else "--http2"
        transfers = fetch(box, way, f"{version} https://$HOST:{port}/large")
        return sizes.large_mib / seconds_for(transfers, 1, sizes.large_mib * MIB)

    def rate(port: int, way: str) -> float:
        shape = f"--h1 -c {CLIENTS}" if port == HTTP1_PORT else f"-m {CLIENTS}"
        load = f"h2load {shape} https://$HOST:{port}/small"
        # The first load opens the connections to the server, which nginx keeps from one round to the next.
        warm_up = f"{load} -n {10 * CLIENTS} {CREDENTIAL} >/dev/null"
        report = run(box, way, f"{warm_up}; {load} -n {sizes.requests}")
        return requests_a_second(report, sizes.requests)

    def milliseconds_each(path: str, way: str) -> float:
        transfers = fetch(box, way, "--http1.1 --no-sessionid -H 'Connection: close' "
                                    f'"https://$HOST/{path}?[1-{sizes.connections}]"')
        return 1000 * seconds_for(transfers, sizes.connections, SMALL_BYTES) / sizes.connections

    def compare(title: str, unit: str, sample: Callable[[str], float], at_most: float | None = None,
                at_least: float | None = None) -> list[Comparison]:
        ways = {way: functools.partial(sample, way) for way in ("paddock", "nginx", "direct")}
        got = interleave(ways, sizes.rounds)
        return [Comparison(f"{title}, against nginx", unit, got["paddock"], got["nginx"], at_least=at_least),
                Comparison("the same, against direct", unit, got["paddock"], got["direct"], at_most=at_most)]

    comparisons = []
    for protocol, port in ("HTTP/1.1", HTTP1_PORT), ("HTTP/2", HTTP2_PORT):
        comparisons += compare(f"inspected {protocol} download of {sizes.large_mib} MiB", "MiB/s",
                               functools.partial(mib_a_second, port), at_least=1)
        comparisons += compare(f"inspected {protocol} requests, {CLIENTS} at a time", "a second",
                               functools.partial(rate, port), at_least=1)
    for reuse, path, most in ("with", "small", 1.5), ("without", "last", 2.5):
        comparisons += compare(f"a new inspected connection, {reuse} upstream reuse", "ms",
                               functools.partial(milliseconds_each, path), at_most=most)
    return comparisons + measure_memory(box, sizes)
