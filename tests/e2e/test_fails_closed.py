"""Where a layer cannot be set up, the command does not start, and paddock says why."""

import collections
import json
import re
import shutil

import pytest

from testnet import BIN, PADDOCK, UID

MARK = ["touch", "marker"]
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}  # LeakSanitizer does not work under a tracer

# What the trace of a call must start with to count as part of the boundary, and not as a convenience.
SET_UP_CALLS = {
    **dict.fromkeys(("unshare", "mount", "umount2", "pivot_root", "mount_setattr", "open_tree", "move_mount",
                     "fsopen", "fsconfig", "fsmount", "capset", "setsid", "seccomp",
                     "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"), ""),
    "clone": ".*CLONE_NEW",
    "clone3": ".*CLONE_NEW",
    "prctl": "PR_(SET_NO_NEW_PRIVS|SET_SECCOMP|SET_DUMPABLE|SET_PDEATHSIG|SET_SECUREBITS|CAPBSET_DROP)",
}
MOST_TRIES_OF_A_CALL = 24

APPARMOR = """
    mkdir -p ~/kernel
    for name in cap_last_cap osrelease overflowgid overflowuid; do
        cat /proc/sys/kernel/$name > ~/kernel/$name
    done
    echo 1 > ~/kernel/apparmor_restrict_unprivileged_userns
    mount --bind ~/kernel /proc/sys/kernel
"""
# The restriction lets a user namespace be made, but takes away the capabilities in it.
WITHOUT_CAPABILITIES = ["strace", "-f", "-o", "/dev/null", "-e",
                        "inject=mount,fsopen,open_tree,mount_setattr,sethostname:error=EPERM"]
# Docker's seccomp profile refuses a new namespace. Its AppArmor profile refuses mounts.
DOCKERS_SECCOMP = ["strace", "-f", "-o", "/dev/null", "-e", "inject=unshare:error=EPERM"]
DOCKERS_APPARMOR = ["strace", "-f", "-o", "/dev/null", "-e", "inject=mount:error=EACCES"]
CONTAINER = "mount -t tmpfs tmpfs /run; touch /run/.containerenv"
HOSTILE_MACHINES = {
    # The one namespace that this allows is used up in becoming the test user again.
    "no namespaces": ("echo 1 > /proc/sys/user/max_user_namespaces", [], ["max_user_namespaces"]),
    "covered /proc": ("mount --bind /dev/null /proc/uptime", [], ["/proc", "container"]),
    "AppArmor": (APPARMOR, WITHOUT_CAPABILITIES, ["AppArmor", "profile"]),
    "a container's seccomp": ("", DOCKERS_SECCOMP, ["seccomp=unconfined", "systempaths=unconfined"]),
    "a container's AppArmor": ("", DOCKERS_APPARMOR, ["apparmor=unconfined"]),
    "a container on Ubuntu": (APPARMOR + CONTAINER, DOCKERS_SECCOMP, ["This container", "seccomp="]),
}


def on_machine(box, preparation, command):
    """Runs the command as the test user, in namespaces where root has run `preparation`."""
    script = f'{preparation}\nexec unshare --map-user={UID} --map-group={UID} "$@"'
    return box.native(["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh", *command],
                      env=NO_LEAK_CHECK)


def test_nested_namespaces_alone_are_no_obstacle(box):
    on_machine(box, "", box.sandboxed(MARK)).ok()
    assert box.path("marker").exists()


@pytest.mark.parametrize("machine", HOSTILE_MACHINES)
def test_the_cause_and_the_cure_are_named(box, machine):
    preparation, wrapper, explanation = HOSTILE_MACHINES[machine]
    on_machine(box, preparation, [*wrapper, "true"]).ok()
    on_machine(box, preparation, [*wrapper, *box.sandboxed(MARK)]).refused(*explanation)
    assert not box.path("marker").exists()


@pytest.mark.parametrize("machine", HOSTILE_MACHINES)
def test_doctor_finds_the_cause(box, machine):
    preparation, wrapper, explanation = HOSTILE_MACHINES[machine]
    result = on_machine(box, preparation, [*wrapper, PADDOCK, "doctor", "--json"])
    report = json.loads(result.out)
    assert (result.status, report["ok"]) == (1, False)
    assert any(explanation[0] in check["detail"] for check in report["checks"] if not check["ok"]), report


@pytest.mark.parametrize("missing", ["paddock-init", "paddock-gateway"])
def test_a_missing_program_stops_the_run(box, missing):
    copy = shutil.copytree(BIN, box.path("~/installed"))
    command = [copy / "paddock", "run", "--allow", "example.com", "--"]
    box.native([*command, "true"]).ok()
    (copy / missing).unlink()
    box.native([*command, *MARK]).refused(missing)
    assert not box.path("marker").exists()


def traced_run(box, *options):
    """Returns the result, and the lines of each process's trace."""
    traces = box.path("~/traces")
    shutil.rmtree(traces, ignore_errors=True)
    traces.mkdir()
    box.path("marker").unlink(missing_ok=True)
    command = box.sandboxed(MARK, "--network", "none", "--hide", "secret", "--read", box.path("~/notes"))
    result = box.native(["strace", "-ff", "-o", traces / "of", "-e", f"trace={','.join(SET_UP_CALLS)}",
                         *options, *command], env=NO_LEAK_CHECK)
    return result, [trace.read_text().splitlines() for trace in traces.iterdir()]


def successful_calls(traces):
    """Maps each call's name to its turns. strace counts those for each process separately."""
    turns = collections.defaultdict(set)
    for lines in traces:
        for name, arguments in SET_UP_CALLS.items():
            calls = [line for line in lines if line.startswith(f"{name}(")]
            turns[name].update(turn for turn, line in enumerate(calls, 1)
                               if re.match(rf"{name}\({arguments}.* = \d+", line))
    return {name: sorted(found) for name, found in turns.items() if found}


def spread(turns):
    step = -(-len(turns) // MOST_TRIES_OF_A_CALL)
    return sorted({*turns[::step], turns[-1]})


def test_any_set_up_call_that_fails_stops_the_run(box):
    box.write("secret")
    box.write("~/notes/file")
    box.run(["true"]).ok()  # the first run in a repository may do more than later ones
    control, traces = traced_run(box)
    control.ok()
    assert box.path("marker").exists()
    calls = successful_calls(traces)
    assert {"pivot_root", "landlock_restrict_self", "prctl"} <= set(calls)

    survived = []
    for name, turns in calls.items():
        for turn in spread(turns):
            result, traces = traced_run(box, "-e", f"inject={name}:error=EIO:when={turn}")
            injected = [line for lines in traces for line in lines if "(INJECTED)" in line]
            assert injected, f"call {turn} of {name} was not made this time"
            if box.path("marker").exists() or result.status != 125 or "paddock: " not in result.err:
                survived.append(f"{injected}: status {result.status}, {result.err!r}")
    assert not survived, "\n".join(survived)


@pytest.mark.parametrize("error, cause", [("ENOMEM", "Cannot allocate memory"), ("EMFILE", "ulimit -n")])
def test_a_file_that_cannot_be_looked_at_is_not_taken_for_absent(box, error, cause):
    box.native("git init -q nested").ok()
    blind = ["strace", "-f", "-o", "/dev/null", "-P", box.path("nested/.git/config"),
             "-e", f"inject=%file:error={error}"]
    box.native([*blind, *box.sandboxed(MARK)], env=NO_LEAK_CHECK).refused(cause)
    assert not box.path("marker").exists()
