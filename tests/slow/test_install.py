"""`meson install` gives a paddock that needs nothing of the checkout or the build."""

import shutil

from checkout import BUILD_LIMIT, copy_checkout
from testnet import DECOY
from testnet.layout import SYSTEM_PATH


def test_an_installed_paddock_works_with_the_checkout_deleted(box, net):
    source, build, prefix = copy_checkout(box.path("~/source")), box.path("~/build"), box.path("~/a prefix")
    # The paddock that the other tests use is off PATH, so that it cannot stand in for this one.
    box.env["PATH"] = SYSTEM_PATH
    box.native(["meson", "setup", "--prefix", prefix, "--buildtype=plain", "-Dtests=disabled", build, source],
               timeout=BUILD_LIMIT).ok()
    box.native(["meson", "install", "-C", build], timeout=BUILD_LIMIT).ok()
    shutil.rmtree(source)
    shutil.rmtree(build)

    programs = {str(path.relative_to(prefix)) for path in prefix.rglob("paddock*") if path.is_file()}
    assert {"bin/paddock", "libexec/paddock/paddock-init", "libexec/paddock/paddock-gateway"} <= programs

    paddock = prefix / "bin/paddock"
    allowed, unlisted = net.serve_https("example.com"), net.serve_https("unlisted.example")
    script = f"curl -sS {allowed.url} > fetched; curl -sS {unlisted.url}; cat ~/.ssh/id_ed25519; paddock why"
    run = box.native([paddock, "run", "--allow", "example.com", "--", "sh", "-c", script])
    assert box.path("fetched").read_text() == "hello from example.com\n"
    assert "--allow unlisted.example" in run.out
    assert DECOY not in run.out
    assert unlisted.connections == []
    box.native([paddock, "doctor"]).ok()

    assert DECOY in box.native(["sh", "-c", script]).out
    assert len(unlisted.requests) == 1
