"""What the load tests and the benchmarks of load share: a server that takes it all, and a way to flood."""

import json
import os
import resource
from pathlib import Path

from testnet.flood import HOST
from testnet.process import HANG_LIMIT

CONNECTIONS_MAX = 8192
PATIENCE = 10 * HANG_LIMIT
DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
RELAYED = {"network": {"preset": "locked", "allow": [HOST]}}
INSPECTED = {"network": {"preset": "locked", "allow": [{"host": HOST, "requests": ["* /**"]}]}}

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections {connections}; }}
http {{
    access_log off;
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    keepalive_requests 10000000; keepalive_timeout 1h; client_header_timeout 1h; client_body_timeout 1h;
    server {{
        listen {address}:80 backlog=4096;
        listen {address}:443 ssl http2;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        location /small {{ return 200 small; }}
        location /graphql {{ proxy_pass http://{address}/small; }} # which waits for the whole body
    }}
}}
"""


def start_server(net):
    home = net.directory()
    certificate, key = net.certificate(HOST)
    (home / "nginx.conf").write_text(NGINX.format(connections=min(DESCRIPTORS, 20000), address=net.host(HOST),
                                                  certificate=certificate, key=key))
    net.daemon(["prlimit", f"--nofile={DESCRIPTORS}", "nginx", "-e", "stderr", "-p", home, "-c",
                home / "nginx.conf"], HOST, 443)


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
