"""The examples, built against an installed paddock as their comments say, with its source deleted."""

import shutil

from checkout import BUILD_LIMIT, copy_checkout
from node_package import copy_package
from testnet.layout import SYSTEM_PATH

TYPED = """import { Sandbox } from "paddock";
const sandbox = await Sandbox.open({ approve: ({ offers }) => offers[0] ?? "no" });
sandbox.spawn("true").on("exit", (code) => code?.toFixed()).stdout.resume();
// @ts-expect-error: that is no action
await sandbox.decide("execute", "x");
"""


def test_the_examples_run_commands_and_answer_an_approval(box, net):
    package = copy_package(box.path("~/package"))
    source, build, prefix = copy_checkout(box.path("~/source")), box.path("~/build"), box.path("~/a prefix")
    tools, app = (package / "node_modules").resolve(), box.path("~/app")

    # The paddock that the other tests use is off PATH, so that it cannot stand in for this one.
    box.env["PATH"] = SYSTEM_PATH
    box.native(["meson", "setup", "--prefix", prefix, "--buildtype=plain", "-Dtests=disabled", build, source],
               timeout=BUILD_LIMIT).ok()
    box.native(["meson", "install", "-C", build], timeout=BUILD_LIMIT).ok()
    shutil.copytree(source / "examples", app)
    box.native(["npm", "pack", "--offline", "--pack-destination", app], cwd=package, timeout=BUILD_LIMIT).ok()
    for gone in source, build, package:
        shutil.rmtree(gone)

    [description] = prefix.rglob("paddock.pc")
    box.env["PKG_CONFIG_PATH"] = description.parent
    box.write(app / "package.json", "{}")
    box.native('eval "cc -Wall -Werror -o approve approve.c $(pkg-config --cflags --libs paddock)" && '
               "npm install --offline --no-audit ./paddock-*.tgz", cwd=app, timeout=BUILD_LIMIT).ok()
    box.write(app / "typed.mts", TYPED)
    box.native([tools / ".bin/tsc", "--strict", "--noEmit", "--module", "nodenext", "--typeRoots",
                tools / "@types", "--types", "node", "typed.mts"], cwd=app, timeout=BUILD_LIMIT).ok()

    approved, other = net.serve_https("example.com"), net.serve_https("other.example")
    scripts = [f"curl -sf {approved.url} >/tmp/page", "cat /tmp/page", f"curl -sf {other.url} || exit 9",
               "cat ~/.ssh/id_ed25519"]
    for example, env in (([app / "approve"], {"LD_LIBRARY_PATH": description.parent.parent}),
                         (["node", app / "approve.mjs"], {})):
        assert box.native([*example, "example.com:443", *scripts], env=env).ok().splitlines() == [
            "asked about example.com:443: yes", "status 0", "hello from example.com", "status 0",
            "asked about other.example:443: no", "status 9", "status 1"]
    assert (len(approved.requests), other.connections) == (2, [])
