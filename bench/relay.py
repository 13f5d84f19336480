"""curl fetching from nginx over HTTPS through the gateway, against the same with no sandbox."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

from compare import Comparison, interleave
from testnet import Box, Network

HOST = "files.example"
MIB = 1 << 20
SMALL_BYTES = 100
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen {address}:443 ssl;
        ssl_protocols TLSv1.3;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        root {root};
    }}
}}
"""


class Transfer(NamedTuple):
    size: float
    connections: float
    seconds: float


def start_nginx(net: Network, large_mib: int) -> None:
    root = net.directory()
    (root / "small").write_bytes(os.urandom(SMALL_BYTES))
    block = os.urandom(MIB)
    with open(root / "large", "wb") as large:
        large.writelines([block] * large_mib)
    certificate, key = net.certificate(HOST)
    config = root / "nginx.conf"
    config.write_text(
        NGINX_CONFIG.format(address=net.host(HOST), certificate=certificate, key=key, root=root))
    net.daemon(["nginx", "-e", "stderr", "-p", root, "-c", config], HOST, 443)


def fetch(box: Box, sandboxed: bool, path: str) -> list[Transfer]:
    """The times are curl's own, so they leave out the start of the sandbox."""
    curl = ["curl", "-sS", "--fail", "--fail-early", "-H", "Connection: close", "-o", "/dev/null",
            "-w", r"%{size_download} %{num_connects} %{time_total}\n", f"https://{HOST}/{path}"]
    result = box.run(curl, "--allow", HOST) if sandboxed else box.native(curl)
    return [Transfer(*map(float, line.split())) for line in result.ok().splitlines()]


def seconds_for(transfers: list[Transfer], count: int, size: int) -> float:
    if [(each.size, each.connections) for each in transfers] != [(size, 1)] * count:
        raise RuntimeError(f"expected {count} of {size} bytes, each on a new connection: {transfers}")
    return sum(each.seconds for each in transfers)


def measure(box: Box, net: Network, rounds: int, large_mib: int, connections: int) -> list[Comparison]:
    start_nginx(net, large_mib)

    def mib_a_second(sandboxed: bool) -> float:
        return large_mib / seconds_for(fetch(box, sandboxed, "large"), 1, large_mib * MIB)

    def milliseconds_each(sandboxed: bool) -> float:
        # The mean, since a median would hide a stall that hits only some connections.
        transfers = fetch(box, sandboxed, f"small?[1-{connections}]")
        return 1000 * seconds_for(transfers, connections, SMALL_BYTES) / connections

    def both_ways(sample: Callable[[bool], float]) -> tuple[list[float], list[float]]:
        samples = interleave({"paddock": functools.partial(sample, True),
                              "direct": functools.partial(sample, False)}, rounds)
        return samples["paddock"], samples["direct"]

    return [
        Comparison(f"HTTPS download of {large_mib} MiB, against direct", "MiB/s", *both_ways(mib_a_second),
                   at_least=0.7),
        Comparison(f"each of {connections} short HTTPS connections, against direct", "ms",
                   *both_ways(milliseconds_each)),
    ]
