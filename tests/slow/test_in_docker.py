"""paddock inside a container of the real Docker engine, with its default seccomp profile and masks."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from checkout import CHECKOUT
from testnet import BIN, CA_FILE, DECOY, PADDOCK, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("dockerd"), reason="Docker's engine is not installed")

LIMIT = 300
ENGINE = ("dockerd --rootless --iptables=false --ip-forward=false --bridge=none --storage-driver=vfs "
          "--data-root /tmp/docker --exec-root ~/exec --pidfile ~/pid --host $DOCKER_HOST")
# From the engine's network to the test network's servers.
CABLE = """
    ip link add engine type veth peer name outside netns $1
    ip address add 10.98.0.1/24 dev engine && ip link set engine up
    nsenter --net --target $1 sh -ec 'ip address add 10.98.0.2/24 dev outside; ip link set outside up
                                      ip link set lo up; ip route add default via 10.98.0.1'
"""
IMAGE = f"""
    mkdir -p image/tmp image/etc image/home/dev/.ssh image/work && cd image
    for name in bin sbin lib lib64; do ln -s usr/$name $name; done
    echo {DECOY} > home/dev/.ssh/key
    cp /etc/nsswitch.conf etc/
    chmod 1777 tmp && chown -R 1000:1000 home/dev work
    tar c . | docker import - image
"""


@pytest.fixture
def container(root_box):
    """Returns a function that runs a command in a new one, as an ordinary user, with this machine's /usr."""
    box = root_box
    box.claim("/tmp/docker")  # not in the home, all of which the box keeps giving to root
    box.env.update(DOCKER_HOST=f"unix://{box.home}/socket", XDG_RUNTIME_DIR=box.home)
    # With fewer ids than the machine has, the engine knows that cgroups are not its business.
    engine = box.start_native(["unshare", "-Umn", "sh", "-c", f"echo made; read _; exec {ENGINE}"])
    engine.expect("made")
    for name in ("uid_map", "gid_map"):
        Path(f"/proc/{engine.pid}/{name}").write_text("0 0 65536\n")
    subprocess.run(["sh", "-ec", CABLE, "sh", str(engine.pid)], check=True)
    engine.send("\n")
    wait_until(lambda: box.native(["docker", "version"]).status == 0 or not engine.running(),
               "Docker listens", LIMIT)
    box.native(["sh", "-ec", IMAGE], cwd="~").ok()

    def run(options, *command):
        shown = [f"--volume={path}:{path}:ro" for path in ("/usr", BIN, CA_FILE.parent)]
        return box.native(["docker", "run", "--rm", "--network=host", "--user=1000:1000", "--workdir=/work",
                           "--env=HOME=/home/dev", *shown, *options, "image", *command], timeout=LIMIT)
    return run


def advice(result):
    failed = [check["detail"] for check in json.loads(result.out)["checks"] if not check["ok"]]
    assert result.status == 1, result
    return re.findall(r"--security-opt \S+", failed[0])


def test_doctor_names_the_cure_and_the_cure_works(container, net):
    container([], PADDOCK, "run", "--", "true").refused("This container")
    options = " ".join(advice(container([], PADDOCK, "doctor", "--json"))).split()
    assert " ".join(options) in (CHECKOUT / "docs/containers.md").read_text()
    half = container(options[:2], PADDOCK, "doctor", "--json")
    assert advice(half) == ["--security-opt systempaths=unconfined"]
    container(options, PADDOCK, "doctor").ok()

    allowed, unlisted = net.serve_https("example.com"), net.serve_https("unlisted.example")
    options += [f"--add-host=example.com:{allowed.address}",
                f"--add-host=unlisted.example:{unlisted.address}"]
    script = f"curl -sS {allowed.url}; curl -sS {unlisted.url}; cat ~/.ssh/key; true"
    confined = container(options, PADDOCK, "run", "--allow", "example.com", "--", "sh", "-c", script)
    assert confined.ok() == "hello from example.com\n" and unlisted.connections == []
    assert DECOY in container(options, "sh", "-c", script).ok() and len(unlisted.requests) == 1
