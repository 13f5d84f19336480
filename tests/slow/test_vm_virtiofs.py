"""Files by virtiofs. `tools/test vm -- --vm-files virtiofs` runs the tier's whole suite that way."""

import os
import resource
import signal
from pathlib import Path

import pytest

from networking import status_of
from testnet import DECOY, UID, process_states, tier, wait_until

LIMIT = tier.BOOT_LIMIT
TYPES = "findmnt -no FSTYPE -T /usr/bin/. | tail -1; findmnt -no FSTYPE -T . | tail -1"
STAND_IN = "#!/bin/sh\necho 'usage: virtiofsd [options], -o source=PATH'\n"


@pytest.fixture
def installed(box):
    if tier.missing("virtiofs"):
        pytest.skip(tier.missing("virtiofs"))
    tier.install_virtiofsd(box)


def daemons():
    commands = {int(entry.parent.name): entry.read_bytes() for entry in Path("/proc").glob("[0-9]*/cmdline")}
    return [pid for pid, command in commands.items() if b"--shared-dir" in command]


def test_an_installed_daemon_is_used_and_is_confined(box, installed):
    box.write("secret", DECOY)
    box.write(".envrc", "mine\n")
    run = box.start(f"{TYPES}; echo ready; cat", *tier.prepare(box, "auto"), "--hide", "secret")
    assert run.expect("ready", LIMIT).split() == ["virtiofs", "virtiofs"]

    def inside(script):
        return box.paddock("exec", "--", "sh", "-c", script, timeout=LIMIT)

    assert len(daemons()) == 2
    for pid in daemons():
        status = status_of(pid)
        assert (status["NoNewPrivs"], status["Seccomp"], int(status["CapEff"], 16)) == ("1", "2", 0)
        assert len(status["NSpid"].split()) == 2
    for script in ("cat secret", "cat ~/.netrc", "touch /usr/file"):
        inside(script).failed()
    inside("""echo planted >> .envrc && git config a.b c && git commit -qm Second --allow-empty &&
              printf '#!/bin/sh\\n' > tool && chmod +x tool && ./tool &&
              python3 -Sc "import mmap; f = open('tool', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 65" """).ok()
    assert box.path("tool").read_text() == "A!/bin/sh\n" and box.path(".envrc").read_text() == "mine\n"
    assert box.native("git log -1 --format=%s").ok() == "Second\n"
    box.write("README.md", "edited on the host\n")
    wait_until(lambda: inside("cat README.md").out == "edited on the host\n", "the edit shows", LIMIT)

    os.kill(daemons()[-1], signal.SIGKILL)
    wait_until(lambda: not run.running(), "the run ends with its file server")
    assert run.finish().status == 125 and "the virtual machine has ended" in run.finish().err
    assert daemons() == [] and process_states("qemu-system") == []


def test_a_tree_may_have_more_files_than_the_daemon_has_descriptors(box, installed):
    for number in range(6000):
        box.write(f"tree/{number % 60}/{number}", "x")
    result = box.run("find tree -type f -exec cat {} + | wc -c", *tier.prepare(box, "auto"),
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096)),
                     timeout=4 * LIMIT)
    assert (result.ok(), result.err) == ("6000\n", "")


def test_what_root_makes_is_the_users(box, installed):
    script = f"{TYPES}; touch /usr/file mine && install -o 5 -g 5 mine given"
    result = box.run(script, *tier.prepare(box, "auto", root=True), timeout=LIMIT)
    assert result.ok().split() == ["overlay", "virtiofs"]
    assert {box.path(name).stat().st_uid for name in ("mine", "given")} == {UID}


def test_the_daemon_cannot_read_proc_or_the_real_home(box, installed):
    box.write("/opt/virtiofsd/bin/virtiofsd", f"""#!/bin/sh
        test "$1" = --help && exec echo --translate-uid
        exec cat /proc/self/environ {box.decoys[0]} > {box.work}/said 2>&1""")
    box.run("echo ran", *tier.prepare(box, "auto"), timeout=LIMIT).refused("did not start")
    assert [line.split(": ")[-1] for line in box.path("said").read_text().splitlines()] == \
        ["Permission denied", "No such file or directory"]


def test_a_daemon_that_needs_root_is_passed_over_unless_it_is_asked_for(box, installed):
    env = {"PATH": f"{box.write('/opt/old/bin/virtiofsd', STAND_IN, mode=0o755).parent}:{box.env['PATH']}"}
    assert box.run(TYPES, *tier.prepare(box, "auto"), env=env, timeout=LIMIT).ok().split() == ["9p", "9p"]
    box.run("echo ran", *tier.prepare(box, "virtiofs"), env=env).refused("vm.files", "1.13")


def test_the_daemon_and_the_driver_are_named_if_they_are_missing(box, installed):
    flags = tier.prepare(box, "virtiofs")
    only_qemu = box.link("/opt/qemu/bin/qemu-system-x86_64", "/usr/bin/qemu-system-x86_64").parent
    if not any(Path(place, "virtiofsd").exists() for place in ("/usr/libexec", "/usr/lib")):
        box.run("echo ran", *flags, env={"PATH": only_qemu}).refused("virtiofsd is not installed")
    next(box.state.glob("vm.1/*/virtiofs.cpio")).unlink()
    box.run("echo ran", *flags).refused("no virtiofs driver", "paddock vm setup")
