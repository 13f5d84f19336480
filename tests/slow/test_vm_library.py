"""libpaddock, with the sandbox in a virtual machine."""

import platform

from checkout import CHECKOUT
from testnet.library import build_with_library


def test_commands_share_a_guest_and_the_owner_is_asked(box, net, vm):
    embedder = build_with_library(CHECKOUT / "tests/e2e/embedder.c", box.path("~/embedder"))
    site = net.serve_https("unlisted.example")
    scripts = ["uname -r >/tmp/kernel", "cat /tmp/kernel; exit 3", f"curl -sf {site.url}"]
    options = ["vm=", *(f"policy={path}" for flag, path in zip(vm, vm[1:]) if flag == "--policy")]
    lines = box.native([embedder, *options, "ask", "2", *scripts], timeout=600).ok().splitlines()
    first, kernel, *rest = [line for line in lines if not line.startswith("event\t")]
    assert kernel != platform.release()
    assert [first, *rest] == ["status 0", "status 3", "hello from unlisted.example", "status 0"]
