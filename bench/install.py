"""`npm install` under the default policy, which inspects the registry, against the same with no sandbox."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

import large
import relay
from compare import Comparison
from testnet import CA_FILE, Box, Network

REGISTRY = "registry.example"
FILES_IN_EACH = 20


def publish(root: Path, name: str) -> None:
    version: dict[str, object] = {"name": name, "version": "1.0.0"}
    files = {f"part{n}.js": "".join(f"exports.f{k} = () => {k * n};\n" for k in range(100))
             for n in range(FILES_IN_EACH)}
    with tarfile.open(root / f"{name}.tgz", "w:gz") as archive:
        for file, text in {"package.json": json.dumps(version), **files}.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    version["dist"] = {"tarball": f"https://{REGISTRY}/{name}.tgz",
                       "shasum": hashlib.sha1((root / f"{name}.tgz").read_bytes()).hexdigest()}
    (root / name).write_text(json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"},
                                         "versions": {"1.0.0": version}}))


def measure(box: Box, net: Network, packages: int, rounds: int) -> list[Comparison]:
    root, names = net.directory(), [f"package{n}" for n in range(packages)]
    for name in names:
        publish(root, name)
    relay.serve_files(net, REGISTRY, root)
    box.env |= {"npm_config_registry": f"https://{REGISTRY}/", "NODE_EXTRA_CA_CERTS": str(CA_FILE)}
    box.write("package.json", json.dumps({"dependencies": dict.fromkeys(names, "1.0.0")}))
    install = "npm install --cache .cache --no-package-lock --no-audit --no-fund --no-update-notifier"
    return [large.work(box, box.work, f"`npm install` of {packages} packages", install, rounds, at_most=1.1,
                       after=f"test -f node_modules/{names[-1]}/part0.js; rm -r node_modules .cache")]
