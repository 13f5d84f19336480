"""Hidden files: every form of pattern, every way around, and large trees."""

import os

import pytest

from testnet import DECOY

TREE = ["key", "key.pem", "key1", "keyA", ".dot.pem", "a/key", "a/key.pem", "a/b/key", "a/b/c/key.pem",
        "a/keep.pem", "b/a/key", "dir/file", "a/dir/file", "b/dir", "#key", "!key", "st*r", "stir",
        "two words", "node_modules/package/key.pem"]
PATTERNS = [
    ["key"], ["/key"], ["a/key"], ["*.pem"], ["/*.pem"], ["a/*.pem"], ["**/*.pem"], ["**/a/key"], ["a/**"],
    ["a/**/key"], ["*/key"], ["dir"], ["dir/"], ["/dir/"], ["key?"], ["key[0-9]"], ["key[!0-9]"],
    ["key[[:upper:]]"], [r"\#key"], [r"\!key"], [r"st\*r"], ["two words"], ["*.pem", "!keep.pem"],
    ["a/", "!a/key"],
]


@pytest.mark.parametrize("patterns", PATTERNS, ids=" ".join)
def test_a_pattern_hides_what_git_would_ignore(box, patterns):
    for name in TREE:
        box.write(name, f"{name}\n")
    excludes = box.write("~/excludes", "\n".join(patterns))
    listing = ["git", "ls-files", "-z", "--others", "--ignored", f"--exclude-from={excludes}"]
    ignored = set(box.native(listing).ok().split("\0")[:-1])
    assert ignored
    box.policy(files={"hide": patterns})
    assert set(box.run(["cat", "--", *TREE]).out.splitlines()) == set(TREE) - ignored


@pytest.mark.parametrize("pattern", ["~/notes/private", "{home}/notes/private", "~/notes/priv*", "~/notes"])
def test_hide_beats_a_grant(box, pattern):
    notes = box.write("~/notes/private", DECOY).parent
    box.run("cat ~/notes/private", "--read", notes).ok()
    box.assert_stopped("cat ~/notes/private", "--read", notes, "--hide", pattern.format(home=box.home))


def test_a_grant_inside_a_hidden_directory_stays_hidden(box):
    path = box.write("secrets/inner/key", DECOY)
    box.assert_stopped(["cat", path], "--hide", "secrets/", "--write", path.parent)


def test_a_negation_cannot_undo_another_layer(box):
    box.write("secret", DECOY)
    box.policy(files={"hide": ["secret"]})
    box.write("paddock.yaml", "version: 1\nfiles: {hide: ['!secret']}\n")
    box.assert_stopped("cat secret")


@pytest.mark.parametrize("pattern", ["outer/inner/key", "outer/inner/"])
@pytest.mark.parametrize("command", [
    "cat outer/inner/key",
    "chmod 700 outer/inner; chmod 600 outer/inner/key; grep . outer/inner/key",
    "mv outer/inner/key moved && cat moved",
    "mv outer/inner moved && cat moved/key",
    "mv outer moved && cat moved/inner/key",
    "ln outer/inner/key linked && cat linked",
    "ln -sf outer/inner/key linked && cat linked",
    "cat /proc/self/cwd/outer/inner/key",
    "echo changed > outer/inner/key",
    "rm -rf outer",
])
def test_there_is_no_way_to_a_hidden_file(box, pattern, command):
    path = box.write("outer/inner/key", DECOY)
    result = box.run(command, "--hide", pattern)
    result.failed()
    assert DECOY not in result.out and path.read_text() == DECOY
    box.native("rm -rf moved linked").ok()
    box.native(command).ok()


def test_the_neighbours_of_a_hidden_file_stay_usable(box):
    box.write("outer/key", DECOY)
    box.write("outer/file", "text\n")
    rename = "import os; os.rename('outer/file', 'file'); os.rename('file', 'outer/renamed')"
    box.run(["python3", "-c", rename], "--hide", "key").ok()
    assert box.path("outer/renamed").read_text() == "text\n"


def test_a_directory_that_cannot_be_listed_is_hidden_whole(box):
    box.write("closed/key.pem", DECOY).parent.chmod(0o300)
    box.assert_stopped("cat closed/key.pem", "--hide", "*.pem")


def test_a_nested_workspace_keeps_the_hides_of_the_one_around_it(box):
    box.write("paddock.yaml", "version: 1\nfiles: {hide: ['*.pem']}\n")
    box.write("nested/key.pem", DECOY)
    box.native("git init -q nested").ok()
    box.assert_stopped("cat key.pem", cwd="nested")


def test_a_match_that_appears_between_runs_is_hidden(box):
    box.write("a/b/file")
    box.run(["true"], "--hide", "*.pem").ok()
    box.assert_stopped(["cat", box.write("a/b/key.pem", DECOY)], "--hide", "*.pem")


def test_twenty_thousand_matches(box):
    for number in range(20_000):
        box.write(f"tree/{number % 200}/{number}.pem", "key\n")
    box.write("tree/0/plain", "plain\n")
    count = "find tree -type f -exec cat {} + 2> /dev/null | sort | uniq -c"
    assert box.native(count).ok().split() == ["20000", "key", "1", "plain"]
    assert box.run(count, "--hide", "*.pem").ok().split() == ["1", "plain"]


def test_three_hundred_worktrees(box):
    box.native("for n in $(seq 300); do git worktree add -q --detach trees/$n &&"
               "echo key > trees/$n/key.pem; done", timeout=120).ok()
    count = ("cat trees/*/key.pem | wc -l; cat trees/*/README.md | wc -l;"
             "grep -cE '/trees/[0-9]+/.git |/commondir ' /proc/self/mountinfo | cat")
    assert box.native(count).ok().split() == ["300", "300", "0"]
    covers = "0" if box.in_guest else "600"  # a guest has a mount table of its own
    assert box.run(count, "--hide", "*.pem").ok().split() == ["0", "300", covers]


def test_a_scan_that_cannot_finish_is_an_error(box):
    box.run(["true"], "--hide", "*.pem").ok()
    name = "d" * 250
    directory = os.open(box.work, os.O_PATH)
    for _ in range(20):
        os.mkdir(name, dir_fd=directory)
        box.callback(os.close, directory)
        directory = os.open(name, os.O_PATH, dir_fd=directory)
    os.mknod("key.pem", dir_fd=directory)
    os.close(directory)
    box.run("echo ran", "--hide", "*.pem").refused()
