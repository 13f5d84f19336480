"""--trace-files: denied accesses to files, in the log and the summary."""

import socket

from testnet import DECOY


def denied(box):
    return {(line["kind"], line["target"]): line for line in box.log("--denied")}


def test_each_kind_of_access_is_logged_once_with_its_cure(box):
    data, tool = box.write("~/data/a.txt", DECOY), box.write("~/kit/tool", "#!/bin/sh\n", mode=0o755)
    out, shown = box.write("~/out/old"), box.write("~/shown/file")
    hidden = box.write("private.txt", DECOY)
    box.link("shortcut", "../data/b.txt")
    box.write("~/data/b.txt")
    command = ("cat ~/data/a.txt ../data/a.txt shortcut private.txt ~/data/absent /usr/absent absent; "
               "test -e ~/out/old; ~/kit/tool; echo > ~/out/new; mkdir ~/shown/dir; echo > ~/absent/new; "
               "cat ~/shown/file README.md; echo > ~/own; echo > /tmp/own; true")
    flags = ["--hide", "private.txt", "--read", "~/shown"]

    result = box.run(command, "--trace-files", *flags)
    lines = denied(box)
    assert DECOY not in result.ok()
    assert {key: line.get("cure") for key, line in lines.items()} == {
        ("read", str(data)): f"--read {data}",
        ("read", f"{data.parent}/b.txt"): f"--read {data.parent}/b.txt",
        ("read", str(hidden)): "remove that rule",
        ("stat", str(out)): f"--read {out}",
        ("read", str(tool)): f"--read {tool}",
        ("write", f"{out.parent}/new"): f"--write {out.parent}",
        ("write", f"{shown.parent}/dir"): f"--write {shown.parent}",
    }
    assert lines["read", str(data)]["program"] == "cat"
    assert f"denied {data} (2 times)" in result.err and f"to allow: --read {data}\n" in result.err
    assert (str(data), 2) in [(line["target"], line["count"]) for line in box.log() if "count" in line]

    assert "paddock:" not in box.run(command, *flags).err and not denied(box)


def test_a_socket_is_traced_also_under_exec(box):
    path = box.claim("~/service/socket")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        run = box.start("echo up; read line", "--trace-files")
        run.expect("up")
        box.paddock("exec", "--", "python3", "-S", "-c",
                    f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')").failed()
        assert f"add {path} to files.sockets" in run.finish(b"\n").err


def test_probes_are_folded_and_nothing_is_told_inside(box):
    box.write("~/.toolrc")
    box.write("~/package.json")
    box.write("~/data/a\x1b[2J\nb")
    result = box.run("cat ~/.toolrc ../package.json ~/data/\"$(printf 'a\\033[2J\\nb')\" 2>/dev/null; "
                     "paddock why; true", "--trace-files")
    assert "data" not in result.ok() and "toolrc" not in result.out + result.err
    assert "a\\x1b[2J\\x0ab" in result.err and "\x1b" not in result.err
    assert "that programs often try and do without" in result.err
    assert ("read", f"{box.home}/.toolrc") in denied(box)


def test_tracing_leaves_the_other_work_of_the_usher_alone(box):
    box.write(".vscode/settings.json", "{}\n")
    box.write("old/file", "kept\n")
    command = "git config user.name Inside && echo more >> .vscode/settings.json && cat .vscode/settings.json"
    assert box.run(command, "--trace-files").ok() == "{}\nmore\n"
    assert box.run("mv old new && cat new/file", "--trace-files", "--review").ok() == "kept\n"


# A process can have only one seccomp listener, so this leaves none for paddock.
WITH_A_LISTENER = """
import ctypes, platform, struct, subprocess, sys
libc = ctypes.CDLL(None)
allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
seccomp = {"x86_64": 317, "aarch64": 277}[platform.machine()]
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.syscall(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow_all))) >= 0
sys.exit(subprocess.call(sys.argv[1:]))
"""


def test_without_a_listener_only_a_traced_run_is_refused(box):
    wrapper = ["python3", "-S", "-c", WITH_A_LISTENER]
    box.native([*wrapper, *box.sandboxed("true")]).ok()
    box.native([*wrapper, *box.sandboxed("touch ran", "--trace-files")]).refused("cannot be traced")
    assert not box.path("ran").exists()
