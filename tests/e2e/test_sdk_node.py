"""The Node package, against the library under test. The cases are in sdk_node.mjs."""

import re
from pathlib import Path

from checkout import BUILD_LIMIT, CHECKOUT
from node_package import copy_package
from testnet import BIN
from testnet.layout import LIBRARY

CASES = Path(__file__).with_name("sdk_node.mjs").read_text()


def test_the_package(box, net):
    package = copy_package(box.path("~/app/node_modules/paddock"))
    box.write("~/pc/paddock.pc", f"libdir={BIN}\nName: paddock\nDescription:\nVersion: 0\n"
                                 f"Cflags: -I{CHECKOUT}/include\nLibs: {BIN / LIBRARY}\n")
    box.native("node_modules/.bin/tsc --noCheck && sh addon/build", cwd=package,
               env={"PKG_CONFIG_PATH": box.path("~/pc")}, timeout=BUILD_LIMIT).ok()
    sites = {name: net.serve_https(f"{name}.example") for name in ("listed", "yes", "no", "broken", "late")}

    report = box.native(["node", "--test-reporter=tap", box.write("~/app/cases.mjs", CASES)]).ok()
    assert f"# pass {len(re.findall('^test[(]', CASES, re.MULTILINE))}\n" in report
    assert {name for name, site in sites.items() if site.connections} == {"listed", "yes"}
    assert box.paddock("ps", "--json").ok() == ""
