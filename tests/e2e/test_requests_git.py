"""Rules for git, with the real git and git-lfs against git's own HTTP back end."""

import gzip
import os

import pytest

from forge import Forge

HOST = "git.example"
MIB = 1 << 20


@pytest.fixture
def forge(box, net):
    """The workspace's origin is acme/app, and `other` is evil/copy. Both are empty."""
    made = Forge(net, HOST)
    box.native(f"git remote add origin {made.create('acme/app')} && "
               f"git remote add other {made.create('evil/copy')}").ok()
    return made


def allow(box, **keys):
    box.policy(network={"allow": [{"host": HOST, "git": {"repos": ["acme/app"], **keys}}]})


def refused(box, command, *texts):
    """The texts are in the command's own output, and not merely in paddock's summary."""
    result = box.run(f"{command} 2>&1")
    assert result.status in (1, 2, 128)  # how git and git-lfs fail
    for text in texts:
        assert text in result.out
    return result


def test_a_push_goes_only_to_the_branches_and_repository_that_are_named(box, forge):
    allow(box, push=["agent/*"])
    box.run("git push origin HEAD:refs/heads/agent/x").ok()
    to_main = refused(box, "git push origin main", "[remote rejected] main -> main",
                      "pushing to refs/heads/main in acme/app is not allowed")
    [denial] = box.log("--denied")
    assert denial["target"] == f"POST https://{HOST}/acme/app.git/git-receive-pack"
    refused(box, "git push other HEAD:refs/heads/agent/x", "pushing to evil/copy is not allowed")
    refused(box, "git push origin main HEAD:refs/heads/agent/y", "refs/heads/main")
    refused(box, "git push origin HEAD:refs/tags/agent/x", "refs/tags/agent/x")
    assert (forge.refs("acme/app"), forge.refs("evil/copy")) == (["refs/heads/agent/x"], [])

    entry = to_main.out.split("`")[1]
    box.write(box.config / "policy.yaml", f"version: 1\nnetwork:\n  allow:\n    - {entry}\n")
    box.run("git push origin main").ok()
    box.native("git push other main").ok()


@pytest.mark.parametrize("version", [0, 2])
def test_fetching(box, forge, version):
    # So many branches that git compresses what it asks for.
    box.native("for n in $(seq 40); do git commit -q --allow-empty -m $n && git branch b$n; done; "
               "git push --all origin && git push other main").ok()
    allow(box)
    clone = f"git -c protocol.version={version} clone {forge.server.url}"
    assert box.run(f"{clone}acme/app /tmp/app && cat /tmp/app/README.md").ok() == "# project\n"
    assert forge.server.requests[-1].headers["Content-Encoding"] == "gzip"
    refused(box, f"{clone}evil/copy.git /tmp/copy", "fetching from evil/copy is not allowed")
    refused(box, "git push origin HEAD:refs/heads/new", "pushing to acme/app is not allowed")


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_a_large_push_streams_and_a_large_refusal_is_still_explained(box, forge, version):
    box.native(["git", "config", "http.version", version]).ok()
    box.write("large", os.urandom(12 * MIB))
    box.native("git config core.compression 0 && git add large && git commit -qm Large").ok()
    allow(box, push=["agent/*"])
    refused(box, "git push origin main", "[remote rejected]", "refs/heads/main in acme/app")
    assert [request.body for request in forge.server.requests if request.body] == [b"0000"]
    box.run("git push origin HEAD:refs/heads/agent/x").ok()
    assert len(forge.server.requests[-1].body) > 12 * MIB
    assert forge.refs("acme/app") == ["refs/heads/agent/x"]


def test_deletion_and_push_options_are_off_unless_allowed(box, forge):
    box.native("git push origin HEAD:refs/heads/agent/x").ok()
    delete, option = "git push origin :agent/x", "git push -o ci.skip origin HEAD:refs/heads/agent/y"
    allow(box, push=["agent/*"])
    refused(box, delete, "deleting refs/heads/agent/x in acme/app is not allowed")
    refused(box, option, "push option")
    assert forge.refs("acme/app") == ["refs/heads/agent/x"]
    allow(box, push=["agent/*"], delete=True, push_options=["ci.*"])
    box.run(f"{delete} && {option}").ok()
    assert forge.refs("acme/app") == ["refs/heads/agent/y"]


def test_signed_and_shallow_pushes(box, forge):
    box.native("git commit -q --allow-empty -m Second && ssh-keygen -q -t ed25519 -N '' -f key").ok()
    push = ("git clone -q --depth 1 file://$PWD /tmp/shallow && git -C /tmp/shallow -c gpg.format=ssh "
            f"-c user.signingKey=$PWD/key push --signed {forge.server.url}acme/app.git HEAD:refs/heads/")
    allow(box, push=["agent/*"])
    refused(box, push + "main", "refs/heads/main in acme/app")
    box.run(push + "agent/x").ok()
    assert b"shallow " in forge.server.requests[-1].body and b"push-cert" in forge.server.requests[-1].body
    assert forge.refs("acme/app") == ["refs/heads/agent/x"]


def test_a_compressed_push_is_read(box, forge):
    box.native("git push origin HEAD:refs/heads/a HEAD:refs/heads/b").ok()
    allow(box, delete=["a"])
    head = box.native("git rev-parse HEAD").ok().strip()
    for branch in "ab":
        command = f"{head} {'0' * 40} refs/heads/{branch}\0 report-status"
        box.run(["curl", "-sS", "--data-binary", "@-", "-H", "Content-Encoding: gzip", "-H",
                 "Content-Type: application/x-git-receive-pack-request",
                 f"{forge.server.url}acme/app.git/git-receive-pack"],
                input=gzip.compress(f"{len(command) + 4:04x}{command}0000".encode())).ok()
    assert forge.refs("acme/app") == ["refs/heads/b"]


def test_a_deny_rule_protects_one_branch_of_an_open_host(box, forge):
    box.policy(network={"allow": [HOST]})
    box.write("paddock.yaml", f"version: 1\nnetwork:\n  deny: [{{host: {HOST}, git: {{push: [main]}}}}]\n")
    box.run("git push other HEAD:refs/heads/topic").ok()
    refused(box, "git push other main", "on the deny list", "paddock.yaml:3")
    assert forge.refs("evil/copy") == ["refs/heads/topic"]


def test_git_explains_a_refusal_by_a_rule_that_knows_nothing_of_git(box, forge):
    box.native("git push origin main").ok()
    box.policy(network={"allow": [{"host": HOST, "requests": ["GET /**"]}]})
    refused(box, f"git clone {forge.server.url}acme/app /tmp/app", "remote error: denied by paddock", "repos")
    refused(box, "git push origin HEAD:refs/heads/new", "[remote rejected]", "refs/heads/new")


def test_an_lfs_download_is_a_fetch_and_an_upload_a_push(box, forge):
    box.write("data.bin", "large\n")
    box.native("git lfs install && git lfs track '*.bin' && git add -A && git commit -qm Data").ok()
    allow(box)
    refused(box, "git lfs push --all origin", "denied by paddock: pushing to acme/app is not allowed")
    assert not forge.objects
    allow(box, push=["main"])
    box.run("git push origin main").ok()
    assert list(forge.objects.values()) == [b"large\n"]
    allow(box)
    clone = f"git clone -q {forge.server.url}acme/app.git /tmp/app && cat /tmp/app/data.bin"
    assert box.run(clone).ok() == "large\n"
