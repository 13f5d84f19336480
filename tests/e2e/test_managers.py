"""Version managers' layouts: versions are the host's and read-only, and all else is the private home's.

tests/slow/test_real_managers.py has the managers themselves.
"""

import pytest

from testnet import DECOY, snapshot

SHIM = 'exec {root}/{versions}/"$(cat {default})"/bin/tool'

# The root, where it keeps versions, the file that chooses one, and the directory on PATH.
LAYOUTS = {
    "asdf": ("~/.asdf", "installs/tool", "~/.tool-versions", "shims"),
    "nvm": ("~/.nvm", "versions/node", "~/.nvm/alias/default", "versions/node/1/bin"),
    "pyenv": ("~/.pyenv", "versions", "~/.pyenv/version", "shims"),
    "sdkman": ("~/.sdkman", "candidates/tool", "~/.sdkman/etc/config", "candidates/tool/current/bin"),
}


def program(box, path, script):
    return box.write(path, f"#!/bin/sh\n{script}\n", mode=0o755)


def put_on_path(box, directory):
    box.env["PATH"] = f"{box.path(directory)}:{box.env['PATH']}"


def lay_out(box, name):
    root, versions, default, on_path = LAYOUTS[name]
    for version in "12":
        program(box, f"{root}/{versions}/{version}/bin/tool", f"echo {version}")
    box.link(f"{root}/{versions}/current", box.path(f"{root}/{versions}/1"))
    if on_path == "shims":
        program(box, f"{root}/shims/tool", SHIM.format(root=root, versions=versions, default=default))
    box.write(default, "1\n")
    put_on_path(box, f"{root}/{on_path}")
    return root, f"{root}/{versions}", default


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_manager_works_and_writes_only_to_the_private_home(box, name):
    root, versions, default = lay_out(box, name)
    box.write(f"{root}/cache/download", DECOY)
    box.write(f"{versions}/2/etc/npmrc", DECOY)
    box.write(f"{versions}/2/conda-meta/state", f'{{"env_vars": {{"KEY": "{DECOY}"}}}}')
    before = snapshot(box.path(root))
    assert box.run(f"""set -e; tool; {versions}/2/bin/tool
        ! grep -rs {DECOY} {root} | grep . && ! touch {versions}/1/bin/tool 2>/dev/null || exit 1
        mkdir {root}/lock {versions}/3; echo 3 > {default}""").ok() == "1\n2\n"
    assert box.run(f"ls {versions}; cat {default}").ok() == "1\n2\n3\ncurrent\n3\n"
    assert snapshot(box.path(root)) == before and box.path(default).read_text() == "1\n"

    box.write(default, "two\n")
    assert box.run(f"cat {default}").ok() == "two\n"


def test_shims_follow_the_hosts_and_its_lock_stays_behind(box):
    lay_out(box, "pyenv")
    box.run("touch ~/.pyenv/shims/own").ok()
    box.write("~/.pyenv/shims/.pyenv-shim")
    assert box.run("ls -A ~/.pyenv/shims").ok() == "own\ntool\n"
    program(box, "~/.pyenv/shims/new", "echo new")
    assert box.run("new; ls -A ~/.pyenv/shims").ok() == "new\nnew\ntool\n"
    assert box.paddock("why", "read", box.path("~/.pyenv/shims/new")).status == 0


@pytest.mark.parametrize("planted", ["~/.pyenv/shims", "~/.pyenv/version", "~/.config"])
def test_a_link_in_the_private_home_does_not_steer_a_copy(box, planted):
    lay_out(box, "pyenv")
    box.write("pnpm-lock.yaml")
    victim = box.path("~/other-project")
    before = snapshot(victim)
    box.run(f"rm -r {planted} && ln -s {victim} {planted}").ok()
    box.write("~/.pyenv/version", "2")
    program(box, "~/.pyenv/shims/new", "")
    assert box.run("tool; test -f ~/.config/pnpm/rc").ok() == "2\n"
    assert snapshot(victim) == before


def test_hide_beats_a_copy(box):
    lay_out(box, "asdf")
    box.assert_stopped("cat ~/.tool-versions", "--hide", "~/.tool-versions")
    box.run("cat ~/.tool-versions").ok()


def test_a_manager_that_is_not_in_use_is_not_shown(box):
    tool = program(box, "~/.pyenv/versions/1/bin/tool", "")
    box.assert_stopped(f"cat {tool}")


@pytest.mark.parametrize("moved", ["by a variable", "by a link"])
def test_a_root_outside_the_home_is_read_only(box, moved):
    program(box, "/srv/rbenv/versions/1/bin/tool", "echo works")
    box.write("/srv/rbenv/version", "1\n")
    root = "/srv/rbenv" if moved == "by a variable" else box.link("~/.rbenv", "/srv/rbenv")
    box.env["RBENV_ROOT"] = str(root)
    program(box, "/srv/rbenv/shims/tool",
            SHIM.format(root="$RBENV_ROOT", versions="versions", default=f"{root}/version"))
    put_on_path(box, f"{root}/shims")
    assert box.run(["tool"]).ok() == "works\n"
    box.assert_stopped("touch /srv/rbenv/shims/planted")


def test_a_root_whose_name_is_odd_and_a_default_that_is_a_link(box):
    root = box.path("~/pyenv [1], é:*")
    program(box, root / "versions/1/bin/tool", "echo works")
    box.link(root / "version", box.write("~/dotfiles/version", "1\n"))
    box.link(root / "versions/dangling", "gone")
    box.env["PYENV_ROOT"] = str(root)
    assert box.run('"$PYENV_ROOT/versions/$(cat "$PYENV_ROOT/version")/bin/tool"').ok() == "works\n"


def test_volta(box):
    program(box, "~/.volta/tools/image/node/1/bin/node", "echo works")
    box.write("~/.volta/tools/user/platform.json", "1")
    box.write("~/.volta/layout.v4")
    program(box, "~/.volta/bin/volta-shim", "cd $VOLTA_HOME && test -f layout.v4 && touch volta.lock && "
            "exec tools/image/node/$(cat tools/user/platform.json)/bin/node")
    box.link("~/.volta/bin/node", "volta-shim")
    box.env["VOLTA_HOME"] = str(box.path("~/.volta"))
    put_on_path(box, "~/.volta/bin")
    assert box.run(["node"]).ok() == "works\n" and not box.path("~/.volta/volta.lock").exists()


def test_homebrew_comes_without_its_services_data(box):
    prefix = "/home/linuxbrew/.linuxbrew"
    program(box, f"{prefix}/Cellar/sh/1/bin/interpreter", f"cat {prefix}/etc/tool.conf")
    box.link(f"{prefix}/opt/sh", "../Cellar/sh/1")
    box.write(f"{prefix}/Cellar/tool/1/bin/tool", f"#!{prefix}/opt/sh/bin/interpreter\n", mode=0o755)
    box.link(f"{prefix}/bin/tool", "../Cellar/tool/1/bin/tool")
    box.write(f"{prefix}/etc/tool.conf", "works\n")
    put_on_path(box, f"{prefix}/bin")
    assert box.run("tool; true").ok() == "works\n"
    for private in "var/postgresql@16/base", "etc/homebrew/brew.env":
        box.assert_stopped(["cat", box.write(f"{prefix}/{private}", DECOY)])


def test_a_nix_profile_comes_without_the_daemon(box):
    program(box, "/nix/store/a-tool/bin/tool", "echo $NIX_CFLAGS_COMPILE")
    box.link("/nix/store/b-profile/bin", "/nix/store/a-tool/bin")
    box.link("/nix/var/nix/profiles/default-1-link", "/nix/store/b-profile")
    box.link("~/.nix-profile", box.link("/nix/var/nix/profiles/default", "default-1-link"))
    box.write("/nix/var/nix/daemon-socket/socket")
    put_on_path(box, "~/.nix-profile/bin")
    assert box.run("tool; true", env={"NIX_CFLAGS_COMPILE": "works"}).ok() == "works\n"
    box.assert_stopped("test -e /nix/var/nix/daemon-socket")


def test_an_installations_settings_are_readable_and_hold_no_secret(box):
    program(box, "/opt/maven/bin/tool", "cat /opt/maven/conf/settings.xml")
    box.write("/opt/maven/conf/settings.xml", f"<settings><password>{DECOY}</password></settings>")
    put_on_path(box, "/opt/maven/bin")
    assert box.run(["tool"]).ok() == "<settings/>\n"


@pytest.mark.parametrize("variable", ["CARGO_HOME", "GOMODCACHE", "GOPATH", "GRADLE_USER_HOME"])
def test_a_cache_persists_and_is_one_repositorys(box, variable):
    cache = box.write("~/caches/tool/entry", "the host's\n").parent
    box.env[variable] = str(cache)
    read = f'cat "${variable}/entry" 2>/dev/null || echo nothing'
    box.run(f'mkdir -p "${variable}" && echo poison > "${variable}/entry"').ok()
    assert box.run(read).ok() == "poison\n"
    assert box.run(read, cwd="~/other-project").ok() == "nothing\n"
    assert box.native(read).ok() == "the host's\n"


def test_a_cache_outside_the_home_gives_way_to_the_default(box):
    token = box.write("/opt/cargo/credentials.toml", DECOY)
    box.env["CARGO_HOME"] = "/opt/cargo"
    assert box.run("echo ${CARGO_HOME-unset}").ok() == "unset\n"
    box.assert_stopped(["cat", token])


@pytest.mark.parametrize("link, cure", [
    (".venv/bin/python", "install that Python there too"),
    (".venv/lib/python3.12/site-packages/a-1.dist-info/METADATA", "--link-mode=copy"),
    ("node_modules/a", "install again outside"),
    ("node_modules/@scope/a", "install again outside"),
    ("result", "copy what it leads to"),
])
def test_a_link_into_the_private_home_is_named_when_the_run_ends(box, link, cure):
    made = box.run(f"mkdir -p $(dirname {link}) && touch ~/made && ln -s ~/made {link}")
    assert f"{link} leads to {box.home}/made, which is in the private home" in made.err and cure in made.err
    assert box.run(f"ln -sf /bin/sh {link}; ln -s gone dangling").err == ""


def test_a_venv_whose_interpreter_is_not_shown_is_named_with_a_cure_that_works(box):
    box.link(".venv/bin/python", program(box, "~/pythons/3/bin/python3", "echo works"))
    assert f"--read {box.home}/pythons/3" in box.run(".venv/bin/python").err
    cured = box.run(".venv/bin/python", "--read", f"{box.home}/pythons/3")
    assert (cured.ok(), cured.err) == ("works\n", "")
