"""What the load tests and the benchmarks of load share: a server that takes it all, and a way to flood."""

import json
import os
from pathlib import Path

from testnet.flood import HOST
from testnet.nginx import start_nginx
from testnet.process import HANG_LIMIT

CONNECTIONS_MAX = 8192
PATIENCE = 10 * HANG_LIMIT
RELAYED = {"network": {"preset": "locked", "allow": [HOST]}}
INSPECTED = {"network": {"preset": "locked", "allow": [{"host": HOST, "requests": ["* /**"]}]}}

SITE = """
    access_log off;
    server {{
        listen {address}:80 backlog=4096;
        listen {address}:443 ssl http2;
        location /small {{ return 200 small; }}
        location /graphql {{ proxy_pass http://{address}/small; }} # which waits for the whole body
    }}
"""


def start_server(net):
    start_nginx(net, HOST, SITE.format(address=net.host(HOST)))


class Flood:
    """A run of flood.py, under the usual limit on descriptors. It holds its connections until `finish`."""

    def __init__(self, box, kind, count, first="true", then="true"):
        box.write("flood.py", Path(__file__).with_name("flood.py").read_text())
        again = f"curl -fsS --retry 20 --retry-all-errors --retry-delay 1 https://{HOST}/small"
        command = box.sandboxed(f"set -e; {first}; python3 flood.py {kind} {count}; {then}; {again}")
        self.process = box.start_native(["prlimit", "--nofile=1024:", *command])
        report = json.loads(self.process.expect("\n", timeout=PATIENCE))
        self.outcomes, self.seconds = report["outcomes"], report["seconds"]

    def finish(self):
        """The network must work as before."""
        assert self.process.finish("\n", PATIENCE).ok().endswith("small")


def descriptors_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))
