"""paddock diff, and the closing line that leads to it."""

import json
import os

import pytest

from testnet import DECOY, Terminal, snapshot


def commit(box, files):
    for name, text in files.items():
        box.write(name, text)
    box.native("git add -Af && git commit -qm files").ok()


def changes(box, *arguments):
    listed = json.loads(box.paddock("diff", "--json", *arguments).ok())
    return {each["path"]: each for each in listed["changes"]}


def test_the_patch_makes_the_same_change_when_git_applies_it(box):
    lines = [f"line {n}\n" for n in range(60)]
    commit(box, {"long.txt": "".join(lines), "gone.txt": "old\n", "bare": "no newline", "tool": "\ttabbed\n"})
    script = ("sed -i '1d; 10s/$/ more/; 17d; 30s/^/x\\n/; 60s/.*/last/' long.txt; rm gone.txt; "
              "echo >> bare; chmod +x tool; mkdir -p a/b; echo hi > a/b/file; ln -s long.txt link; : > empty")
    box.run(script, "--review").ok()
    box.native("git apply", input=box.paddock("diff").ok()).ok()
    applied = box.native("git add -A && git write-tree && git reset -q --hard").ok()
    assert applied == box.native(f"{script}; git add -A && git write-tree").ok()


def test_the_closing_line_counts_the_changes_and_names_the_command(box):
    ended = box.run("echo a > one; mkdir dir; echo b > dir/two", "--review", "--name", "trial")
    assert "2 files. To see: paddock diff trial" in ended.err
    assert box.run("git status -s; touch README*; cp README.md x; mv x README.md", "--review").err == ""
    assert "has no changes waiting" in (said := box.paddock("diff").err)
    assert "has changes waiting: paddock diff" in said


@pytest.mark.parametrize("script, path, kind, reason", [
    ("echo x > .envrc", ".envrc", "guarded", "direnv"),
    ("mkdir -p a/.vscode; echo x > a/.vscode/tasks.json", "a/.vscode/tasks.json", "guarded", "editors"),
    ("echo x > .git/hooks/pre-commit", ".git/hooks/pre-commit", "guarded", "hooks"),
    ("git config core.pager x", ".git/config", "guarded", "configuration"),
    ("git init -q --bare b; echo x > b/hooks/update", "b/hooks/update", "guarded", "hooks"),
    ("mkdir sub; echo gitdir: /x > sub/.git", "sub/.git", "guarded", "leads git"),
    ("mkdir build; echo x > build/.envrc", "build/.envrc", "guarded", "direnv"),
    ("mkdir half/objects half/refs; echo x > half/HEAD", "half/HEAD", "guarded", "repository"),
    ("mkdir -p .github/workflows; echo x > .github/workflows/a.yml", ".github/workflows/a.yml",
     "runs-later", "CI"),
    ("echo x > Makefile", "Makefile", "runs-later", "build"),
    ("""echo '{"scripts": {"postinstall": "x"}}' > package.json""", "package.json", "runs-later", "scripts"),
    ("echo x > tool; chmod +x tool", "tool", "runs-later", "new executable"),
    ("ln -s ../other out", "out", "runs-later", "leaves the tree"),
    ("ln -s . here; ln -s here/.. out", "out", "runs-later", "leaves the tree"),
    ("echo conftest.py >> .gitignore; echo x > conftest.py", "conftest.py", "runs-later", "testing"),
    ("""echo '{"version": "2"}' > package.json""", "package.json", "ordinary", None),
    ("ln -s half/config in", "in", "ordinary", None),
    ("echo x > config", "config", "ordinary", None),
    ("echo notes >> .gitignore; echo x > notes", "notes", "ordinary", None),
    ("echo x > dist/kept.js", "dist/kept.js", "ordinary", None),
    ("echo x > dist/new.js", "dist/new.js", "ignored", None),
    ("mkdir -p node_modules/p/.vscode; : > node_modules/p/.vscode/x", "node_modules/p/.vscode/x",
     "ignored", None),
])
def test_each_change_is_classed(box, script, path, kind, reason):
    commit(box, {".gitignore": "build/\ndist\n", "package.json": '{"version": "1"}', "dist/kept.js": "",
                 "half/config": ""})
    box.run(script, "--review").ok()
    found = changes(box)[path]
    assert found["class"] == kind
    assert reason in found["reason"] if reason else found["reason"] is None


def test_what_can_run_later_comes_first_and_output_is_one_line(box):
    commit(box, {".gitignore": "build/\n*.o\n"})
    box.run("echo one > a.c; echo two > Makefile; mkdir z build; echo three > z/.envrc; "
            "echo four | tee build/1 build/2 build/3 a.o; chmod +x build/1", "--review").ok()
    shown = box.paddock("diff").ok()
    assert shown.index("z/.envrc") < shown.index("Makefile") < shown.index("a.c")
    assert shown.index("+three") < shown.index("+two") < shown.index("+one")
    assert "Ignored output: 4 files (a.o, build/); 1 can be run" in shown and "+four" not in shown
    assert "+three" not in box.paddock("diff", "--stat").ok()
    assert box.paddock("diff", "--", "./z/../build/2").ok().count("+four") == 1


def test_the_workloads_text_is_escaped(box):
    box.run(["python3", "-c", r"""
import os
open('a\x1b[2J\n\u202eb', 'w').write('x\x1b]52;c;?\x07\r\u202e\x9b\n')
os.symlink('\x1b[31m', 'link')
open(b'\xff', 'wb').write(b'#!/bin/sh\n\0\0\0\0harm\n')
open('picture', 'wb').write(bytes(4096))
"""], "--review").ok()
    for form in ((), ("--stat",), ("--json",)):
        shown = box.paddock("diff", *form).stdout.decode()
        assert all(c == "\n" or c.isprintable() for c in shown)
    shown = box.paddock("diff").ok()
    assert r"+x\x1b]52;c;?\x07\x0d\u202e\u009b" in shown and r"a\x1b[2J\x0a\u202eb" in shown
    assert "harm" in shown and "Binary, not shown: 4096 bytes" in shown


def test_links_fifos_and_locked_files_are_shown_but_not_followed(box):
    box.write("../sibling/secret", DECOY)
    box.link("out", "../sibling")
    before = snapshot(box.work.parent / "sibling")
    box.run("rm out; mkdir out; echo mine > out/secret; ln -s ../sibling/secret link; mkfifo pipe; "
            "mkdir locked; echo within > locked/file; chmod 0 locked/file locked", "--review").ok()
    shown = box.paddock("diff").ok()
    assert DECOY not in shown and "+mine" in shown and "+within" in shown and "FIFO" in shown
    assert [changes(box)[name]["after"]["mode"] for name in ("locked", "locked/file")] == ["0", "0"]
    assert snapshot(box.work.parent / "sibling") == before


def test_a_file_that_the_host_changed_is_marked(box):
    commit(box, {"both": "1\n", "one": "1\n"})
    box.run("echo 2 > both; echo 2 > one", "--review").ok()
    box.write("both", "3\n")
    assert {name: each["host_changed"] for name, each in changes(box).items()} == {"both": True, "one": False}
    assert "[changed on the host too]" in box.paddock("diff", "--stat").ok()


def test_a_replaced_directory_shows_only_what_differs(box):
    commit(box, {"dir/same": "s\n", "dir/gone": "g\n", "dir/in/deep": "d\n"})
    box.run("rm -r dir; mkdir dir; echo s > dir/same", "--review").ok()
    assert {name: each["change"] for name, each in changes(box).items()} == {
        "dir/gone": "deleted", "dir/in": "deleted", "dir/in/deep": "deleted"}


def test_slips_are_explained(box):
    box.paddock("diff").refused("there has been no run")
    box.run("echo x > file", "--review").ok()
    box.paddock("diff", "README.md").refused("put --")
    box.paddock("diff", "--", "other").refused("no change waiting at")
    box.paddock("diff", "--sat").refused("Usage: paddock diff")
    assert "outside the sandbox" in box.run("paddock diff").err


def test_a_terminal_gets_colour_and_a_pager_that_no_workload_wrote(box):
    box.write("~/tools/pager", "#!/bin/sh\ncat -v | sed 's/^/paged: /'\n", mode=0o755)
    box.write("bin/pager", "#!/bin/sh\necho planted\n", mode=0o755)
    box.run("echo x > file", "--review").ok()
    terminal = Terminal(box)
    path = os.pathsep.join([f"{box.work}/bin", f"{box.home}/tools", "$PATH"])
    terminal.enter(f"PATH={path} PAGER=pager paddock diff")
    terminal.expect("paged: ^[[32m+x^[[m")
    terminal.enter(f"PATH={path} PAGER=pager NO_COLOR=1 paddock diff")
    terminal.expect("paged: +x")


def test_folding_does_not_pass_a_loss_off_as_output(box):
    commit(box, {".gitignore": "data/\n"})
    box.native("mkdir data; touch data/1 data/2 data/3").ok()
    box.run("rm data/1 data/2; echo x | tee data/3 data/4", "--review").ok()
    assert "4 files (data/); removes 2 of yours; changes 1 of yours\n" in box.paddock("diff").ok()
