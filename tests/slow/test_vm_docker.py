"""`vm.root` and `vm.docker`, with the real apt and Docker in an emulated guest."""

import glob
import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from testnet import UID

BOOT_LIMIT = 600
MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
IMAGE = "registry.example/tiny"

needs_docker = pytest.mark.skipif(not shutil.which("dockerd"), reason="Docker's engine is not installed")


def use_guest(box, network=None, **keys):
    if "PADDOCK_GUEST_KERNEL" not in os.environ:
        pytest.skip("there is no kernel for the guest: run tools/test slow, on Debian")
    kernel, = glob.glob(os.environ["PADDOCK_GUEST_KERNEL"] + "/boot/vmlinuz-*")
    box.policy(vm={"kernel": kernel, "accel": "tcg", **keys}, network=network or {})
    box.paddock("vm", "setup").ok()


def in_guest(box, command):
    return box.run(command, "--vm", timeout=BOOT_LIMIT).ok()


def serve_repository(box, net):
    """One package, whose script adds a user as a server's would."""
    control = "Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: a@example.com\nDescription: hi\n"
    box.write("~/package/DEBIAN/control", control)
    box.write("~/package/DEBIAN/postinst", "#!/bin/sh\nuseradd --system greeter\n", mode=0o755)
    box.write("~/package/usr/bin/greeter", "#!/bin/sh\necho greetings\n", mode=0o755)
    box.native("dpkg-deb --root-owner-group --build package greeter.deb", cwd="~").ok()
    package = box.path("~/greeter.deb").read_bytes()
    index = (f"{control}Filename: greeter.deb\nSize: {len(package)}\n"
             f"SHA256: {hashlib.sha256(package).hexdigest()}\n")
    files = {"Packages": index, "greeter.deb": package}
    net.serve_http("packages.example", lambda request: files.get(Path(request.path).name, (404, {}, "")))
    box.write("/etc/apt/sources.list", "deb [trusted=yes] http://packages.example/ ./\n")


def serve_registry(net):
    """One image, which holds busybox alone."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        archive.add(shutil.which("busybox"), "bin/busybox")
    files = {}

    def digest(data):
        return "sha256:" + hashlib.sha256(data).hexdigest()

    def blob(kind, data):
        files[digest(data)] = data
        return {"mediaType": f"application/vnd.docker.{kind}", "digest": digest(data), "size": len(data)}

    config = {"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/bin/busybox", "sh", "-c"]},
              "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]}}
    manifest = json.dumps({
        "schemaVersion": 2, "mediaType": MANIFEST,
        "config": blob("container.image.v1+json", json.dumps(config).encode()),
        "layers": [blob("image.rootfs.diff.tar.gzip", gzip.compress(layer.getvalue(), 1))],
    }).encode()

    def answer(request):
        if "/manifests/" in request.path:
            return 200, {"Content-Type": MANIFEST, "Docker-Content-Digest": digest(manifest)}, manifest
        return files.get(Path(request.path).name, "{}")

    return net.serve_https("registry.example", answer)


@pytest.mark.skipif(not shutil.which("apt-get"), reason="this is not a system with apt")
def test_root_installs_a_package_that_ends_with_the_guest(box, net):
    serve_repository(box, net)
    status = box.write("/var/lib/dpkg/status")
    for name in ("/var/lib/dpkg/lock", "/var/lib/dpkg/lock-frontend", "/etc/shadow"):
        box.write(name, mode=0)  # as closed to the user as the real ones are
    for name in ("info", "updates"):
        box.claim(f"/var/lib/dpkg/{name}").mkdir()
    use_guest(box, {"allow": ["packages.example"]}, root=True)

    out = in_guest(box, "id -u && (apt-get update && apt-get install -y greeter) >&2 && greeter && "
                        "id -un greeter && echo new > file && git add file && git commit -qm 'From root'")
    assert out == "0\ngreetings\ngreeter\n"
    assert box.native("git log -1 --format=%s").ok() == "From root\n"
    assert box.path("file").stat().st_uid == UID
    assert not Path("/usr/bin/greeter").exists() and status.read_text() == ""
    assert "greeter" not in Path("/etc/passwd").read_text()
    assert in_guest(box, "command -v greeter || id greeter || echo gone") == "gone\n"


@needs_docker
def test_a_container_meets_the_policy_and_its_image_is_kept(box, net):
    registry = serve_registry(net)
    allowed, denied = net.serve_http("allowed.example"), net.serve_http("denied.example")
    # A rule on requests has the registry inspected, so the engine must trust the run's authority.
    inspected = {"host": "registry.example", "requests": ["GET /**", "HEAD /**"]}
    use_guest(box, {"allow": [inspected, "allowed.example"]}, docker=True)

    script = f"cat /w/README.md; wget -qO /w/got {allowed.url}; wget -qO- {denied.url} || echo refused"
    out = in_guest(box, f"id -u && docker run --rm -v $PWD:/w {IMAGE} '{script}'")
    assert out == f"{UID}\n# project\nrefused\n"
    assert box.path("got").read_text() == "hello from allowed.example\n"
    assert not denied.connections
    assert any("denied.example" in entry["target"] for entry in box.log() if entry.get("verdict") == "deny")
    box.native(["curl", "-sSf", denied.url]).ok()

    pulled = len(registry.requests)
    assert any("/blobs/" in request.path for request in registry.requests)
    second = box.start(f"echo started; read line; docker run --rm {IMAGE} 'echo kept'", "--vm")
    second.expect("started", timeout=BOOT_LIMIT)
    box.run("true", "--vm").refused("another run in this repository is using the images")
    assert "kept\n" in second.finish("\n", BOOT_LIMIT).ok()
    assert len(registry.requests) == pulled


def test_a_repository_cannot_ask_for_an_engine_untrusted(box):
    box.write("paddock.yaml", "version: 1\nvm: {docker: true}\n")
    box.run("true", "--vm").refused("vm.docker", "trust")
