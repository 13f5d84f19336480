"""A repository's own policy can narrow a run, but widens it only once the user trusts those bytes."""

import pytest

from copying import assert_held
from testnet import DECOY

WIDE = "version: 1\nfiles:\n  read: [~/other-project]\n"
READ = "cat ~/other-project/notes.txt"
CURE = "paddock policy trust"


def trust(box, *flags, **options):
    box.paddock("policy", "trust", *flags, **options).ok()


@pytest.mark.parametrize("text, asked", [
    ("files: {read: [~/other-project]}", "other-project"),
    ("files: {write: [~/other-project]}", "other-project"),
    ("files: {sockets: [/run/service.socket]}", "service.socket"),
    ("env: {pass: [API_TOKEN]}", "API_TOKEN"),
    ("env: {set: {EDITOR: ed}}", "EDITOR"),
    ("network: {allow: [example.com]}", "example.com"),
    ("network: {preset: open}", "open"),
    ("network: {publish: [3000]}", "3000"),
    ("network: {host_ports: [5432]}", "5432"),
])
def test_widening_is_refused_until_trusted(box, text, asked):
    box.write("paddock.yaml", f"version: 1\n{text}\n")
    box.run("echo ran").refused("paddock.yaml", asked, CURE)
    trust(box)
    assert box.run("echo ran").ok() == "ran\n"


@pytest.mark.parametrize("text, stopped", [
    ("files: {hide: [README.md]}", "cat README.md"),
    ("files: {guard: [README.md]}", "echo >> README.md"),
    ("files: {workspace: read}", "touch file"),
    ("network: {deny: [example.com]}", "curl -fsS example.com"),
    ("network: {preset: none}", "curl -fsS example.com"),
])
def test_narrowing_needs_no_trust(box, net, text, stopped):
    net.serve_http("example.com")
    box.policy(network={"preset": "open"})
    box.run(stopped).ok()
    box.write("paddock.yaml", f"version: 1\n{text}\n")
    if stopped == "echo >> README.md" and "guard" in text:
        assert_held(box, stopped, "README.md")
    else:
        box.assert_stopped(stopped)


def test_restoring_a_default_that_the_user_lowered_is_widening(box):
    box.write("paddock.yaml", "version: 1\nfiles: {workspace: write}\n")
    box.run("echo ran").ok()
    box.policy(files={"workspace": "read"})
    box.run("echo ran").refused(CURE)


def test_trust_is_for_exact_bytes_and_can_be_revoked(box):
    box.write("paddock.yaml", WIDE)
    trust(box)
    assert DECOY in box.run(READ).ok()
    box.write("paddock.yaml", WIDE + "# edited\n")
    box.run(READ).refused(CURE)
    trust(box)
    box.run(READ).ok()
    trust(box, "--revoke")
    box.run(READ).refused(CURE)


def test_trust_covers_the_files_that_it_extends(box):
    box.write("paddock.yaml", "version: 1\nextends: [./base.yaml]\n")
    box.write("base.yaml", WIDE)
    box.run(READ).refused("other-project", CURE)
    trust(box)
    box.run(READ).ok()
    box.write("base.yaml", WIDE.replace("]", ", ~/.ssh]"))
    box.run(READ).refused(".ssh", CURE)


def test_trust_is_shared_by_worktrees_but_not_by_clones_or_impostors(box):
    box.write("paddock.yaml", WIDE)
    box.native("git add -A && git commit -qm Policy && git worktree add -q ~/linked &&"
               "git clone -q . ~/clone && cp -r ~/linked ~/impostor").ok()
    box.run(READ, cwd="~/linked").refused(CURE)
    trust(box)
    assert DECOY in box.run(READ, cwd="~/linked").ok()
    for directory in ("~/clone", "~/impostor"):
        box.run(READ, cwd=directory).refused(CURE)


def test_a_workload_can_neither_widen_its_run_nor_trust_what_it_wrote(box):
    result = box.run(f"cat > paddock.yaml; paddock policy trust; {READ}", input=WIDE)
    result.failed()
    assert DECOY not in result.out and not box.path("paddock.yaml").exists()
    box.write("paddock.yaml", WIDE)
    box.run(READ).refused(CURE)


def test_a_workload_that_writes_the_users_policy_writes_only_its_private_home(box):
    plant = "mkdir -p ~/.config/paddock && cat > ~/.config/paddock/policy.yaml"
    box.run(plant, input=WIDE)
    box.run(READ).failed()
    box.native(plant, input=WIDE).ok()
    box.run(READ).ok()


@pytest.mark.parametrize("how", ["link", "extends"])
def test_an_untrusted_policy_cannot_have_a_private_file_quoted(box, how):
    private = box.write("~/private.yaml", f"{DECOY}: {DECOY}\n")
    if how == "link":
        box.link("paddock.yaml", private)
    else:
        box.write("paddock.yaml", f"version: 1\nextends: [{private}]\n")
    assert DECOY not in box.run("echo ran").refused()


def test_lowering_the_workspace_does_not_make_its_links_trusted(box):
    box.write("paddock.yaml", "version: 1\nfiles: {workspace: read}\n")
    box.link("bin", box.path("~/.ssh"))
    box.env["PATH"] += f":{box.work}/bin"
    box.assert_stopped("cat ~/.ssh/id_ed25519")
    box.link("out", box.path("~/other-project"))
    box.policy(files={"write": ["out"]})
    box.run("true").refused("link")


@pytest.mark.parametrize("pattern", ["objects/", "refs/", "HEAD"])
def test_hiding_part_of_a_repository_does_not_lift_its_guards(box, pattern):
    box.write("paddock.yaml", f"version: 1\nfiles: {{hide: [{pattern}]}}\n")
    assert_held(box, "echo '# inert' >> .git/config", ".git/config")
