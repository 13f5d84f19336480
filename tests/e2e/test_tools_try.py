"""tools/try, from a checkout that was never built to a sandboxed command and the tour."""

import shutil

from checkout import BUILD_LIMIT, CHECKOUT, copy_checkout
from testnet import DECOY
from testnet.layout import SYSTEM_PATH

TOUR = CHECKOUT / "tools/tour.py"


def test_try_builds_installs_and_runs(box, net):
    """One test, since each box would have to build again."""
    source = copy_checkout(box.path("~/source"))
    try_ = source / "tools/try"
    # The paddock that the other tests use is off PATH. Not optimising spares most of the build's time.
    box.env.update(PATH=SYSTEM_PATH, CFLAGS="-O0 -g0")
    here = box.write("sub/file").parent
    script = "cat > copied; pwd; cat ~/.ssh/id_ed25519; exit 7"
    first = box.native([try_, "sh", "-c", script], cwd=here, input="piped\n", timeout=BUILD_LIMIT)
    assert (first.status, first.out) == (7, f"{here}\n"), first
    assert (here / "copied").read_text() == "piped\n"
    assert f"installing {box.home}/.local/bin/paddock" in first.err
    assert "as root" not in first.err
    assert DECOY in box.native(script).out

    again = box.native([try_, "--env", "GREETING=hello", "printenv", "GREETING"])
    assert (again.status, again.out, again.err) == (0, "hello\n", "")

    scratch = box.write("/tmp/scratch/kept").parent
    tour = box.native([try_], env={"TMPDIR": scratch}).ok()
    assert "=> allowed" in tour and "=> denied" in tour
    assert "--host-port" in tour and "--allow example.com" in tour
    assert [path.name for path in scratch.iterdir()] == ["kept"]

    shutil.rmtree(source)
    shutil.rmtree(box.path("~/.cache/paddock-tools"))
    server = net.serve_https("example.com")
    paddock = box.path("~/.local/bin/paddock")
    fetch = [paddock, "run", "--allow", "example.com", "--", "curl", "-sS", server.url]
    assert box.native(fetch).ok() == "hello from example.com\n"


def test_the_tour_notices_a_sandbox_that_confines_nothing(box):
    sham = box.write("~/sham", '#!/bin/sh\nshift 2\nexec "$@"\n', mode=0o755)
    tour = box.native(["python3", TOUR, sham])
    assert tour.status == 1
    assert "a made-up private key\n  => UNEXPECTED" in tour.out
