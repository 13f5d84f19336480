"""Policy layers, `extends`, and the commands that show, check and start a policy."""

import re

import pytest

CLEAN = """version: 1
files:
  hide:
    - secret
env:
  pass: [RUST_LOG]
network:
  allow:
    - example.com
"""
VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "upper-case host": CLEAN.replace("example.com", "Example.COM"),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "one value for a list": CLEAN.replace(":\n    -", ":").replace("[RUST_LOG]", "RUST_LOG"),
    "no final newline": CLEAN.rstrip(),
    "comments": "# a policy\n---\n" + CLEAN.replace("\n", " # remark\n"),
    "JSON": '{"version": 1, "files": {"hide": ["secret"]}, "env": {"pass": ["RUST_LOG"]},'
            ' "network": {"allow": ["example.com"]}}',
}


def setting(name):
    """A policy that hides a file of this name, and sets a variable to it."""
    return f"version: 1\nfiles:\n  hide: [{name}]\nenv:\n  set: {{LAYER: {name}}}\n"


def shown(box, *flags):
    """The effective policy, without the comments that say where each line is from."""
    lines = box.paddock("policy", "show", *flags).ok().splitlines()
    return [re.sub(r"\s*# .*", "", line) for line in lines]


def init(box, *flags):
    return box.path(box.paddock("policy", "init", *flags).ok().strip())


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_different_spelling_means_the_same(box, variant):
    clean, path = box.write("~/clean.yaml", CLEAN), box.write("~/variant.yaml", VARIANTS[variant])
    assert shown(box, "--policy", path) == shown(box, "--policy", clean) != shown(box)
    box.assert_stopped(["cat", box.write("secret")], "--policy", path)


def test_lists_add_up_and_the_last_scalar_wins(box):
    flags, added = [], []

    def assert_on_top(name):
        added.append(box.write(name, "readable\n"))
        assert box.run(["sh", "-c", 'cat "$@"; echo $LAYER', "sh", *added], *flags).ok() == f"{name}\n"

    box.write(box.config / "profiles/mine.yaml", setting("profile"))
    flags += ["--profile", "mine"]
    assert_on_top("profile")
    box.write("/etc/paddock/policy.yaml", setting("system"))
    assert_on_top("system")
    box.write(box.config / "policy.yaml", setting("user"))
    assert_on_top("user")
    box.write(init(box, "--repo"), setting("repository"))
    assert_on_top("repository")
    box.write("paddock.yaml", setting("workspace"))
    box.paddock("policy", "trust").ok()
    assert_on_top("workspace")
    flags += ["--policy", box.write("~/named.yaml", setting("named"))]
    assert_on_top("named")
    flags[:0] = ["--hide", "flag", "--env", "LAYER=flag"]
    assert_on_top("flag")


def test_the_users_file_for_a_repository_is_for_it_and_its_worktrees_alone(box):
    box.native("git init -q ~/second && git worktree add -q ~/linked").ok()
    box.write(init(box, "--repo"), setting("repository"))
    seen = [box.run("echo $LAYER", cwd=directory).ok() for directory in (".", "~/linked", "~/second")]
    assert seen == ["repository\n", "repository\n", "\n"]


def test_the_xdg_directories_are_honoured(box):
    env = {"XDG_CONFIG_HOME": box.path("~/config"), "XDG_STATE_HOME": box.path("~/state")}
    box.write("~/config/paddock/policy.yaml", setting("moved"))
    assert box.run("echo $LAYER", env=env).ok() == "moved\n"
    assert any(box.path("~/state/paddock/runs").iterdir()) and not box.state.exists()


def test_extends_takes_profiles_and_files_relative_to_the_one_that_names_them(box):
    box.write(box.config / "profiles/mine.yaml", setting("profile"))
    box.write("~/policies/shared/base.yaml", setting("base"))
    box.write("~/policies/shared/middle.yaml", setting("middle") + "extends: [./base.yaml]\n")
    top = box.write("~/policies/top.yaml", setting("top") + "extends: [mine, shared/middle.yaml]\n")
    for name in ("profile", "base", "middle", "top"):
        box.write(name, "readable\n")
    assert box.run("cat profile base middle top; echo $LAYER", "--policy", top).ok() == "top\n"


def test_a_profiles_name_is_a_command(box):
    box.write(box.config / "profiles/printenv.yaml", setting("profile"))
    assert box.paddock("printenv", "LAYER").ok() == "profile\n"


def test_show_names_the_origin_of_each_line(box):
    user = box.write(box.config / "policy.yaml", CLEAN)
    lines = box.paddock("policy", "show", "--allow", "flag.example").ok().splitlines()

    def origin(text):
        [line] = [line for line in lines if text in line.partition(" # ")[0]]
        return line.partition(" # ")[2]

    assert re.fullmatch(rf"user: .*{user.name}:9", origin("example.com"))
    assert "flag" in origin("flag.example")
    assert "default" in origin("preset: balanced")


def test_what_show_prints_is_a_policy_that_means_the_same(box):
    flags = ["--allow", "*.example.org:8443", "--hide", "*.pem", "--hide", "a: #b", "--publish", "3000",
             "--env", "ODD=\"quoted\"\n- line\x1b", "--network", "open"]
    printed = box.paddock("policy", "show", *flags).ok()
    assert "\x1b" not in printed
    saved = box.write("~/saved.yaml", printed)
    box.paddock("policy", "check", saved).ok()
    assert set(shown(box, "--policy", saved)) == set(shown(box, *flags))


@pytest.mark.parametrize("flags, place", [([], "~/project/paddock.yaml"),
                                          (["--user"], "~/.config/paddock/policy.yaml"),
                                          (["--repo"], "~/.config/paddock/repos")])
def test_init_writes_a_valid_policy_and_never_overwrites(box, flags, place):
    path = init(box, *flags)
    assert path.is_relative_to(box.path(place))
    box.paddock("policy", "check", path).ok()
    box.run(["true"]).ok()
    path.write_text("version: 1 # edited\n")
    box.paddock("policy", "init", *flags).refused(path.name)
    assert path.read_text() == "version: 1 # edited\n"


def test_check_looks_at_the_workspaces_policy_by_default(box):
    box.write("paddock.yaml", "version: 1\n")
    box.paddock("policy", "check").ok()
    box.write("paddock.yaml", "version: 1\nfile: {}\n")
    box.paddock("policy", "check").refused("paddock.yaml:2:")
