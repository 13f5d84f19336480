"""Where the user signs commits, they are signed through the agent, or fail with the cure."""

import shlex

import pytest

from networking import needs
from sshing import KEY, fingerprint, log_in, public, uses

pytestmark = needs("ssh")

COMMIT = "git commit -q --allow-empty -m Second"


@pytest.fixture
def key(box, net):
    return log_in(box, net)[0]


def configure(box, scope="--global", **settings):
    box.native(" && ".join(shlex.join(["git", "config", scope, name.replace("_", "."), str(value)])
                           for name, value in settings.items())).ok()


def verify(box, key, command):
    signers = box.write("~/signers", f"test@example.com {public(key)}")
    settings = f"-c gpg.ssh.program=ssh-keygen -c gpg.ssh.allowedSignersFile={signers}"
    result = box.native(f"git {settings} {command}")
    assert result.status == 0 and 'Good "git" signature' in result.err


def assert_not_committed(box, *cure):
    # git's own output: paddock's closing summary goes elsewhere.
    result = box.run(f"{COMMIT} 2>&1")
    assert result.status == 128
    for text in cure:
        assert text in result.out
    assert "Second" not in box.native("git log").ok()


@pytest.mark.parametrize("by_fingerprint", [False, True])
@pytest.mark.parametrize("signing_key", [KEY, KEY + ".pub", "key::{}", "{}"])
def test_commits_and_tags_are_signed(box, key, signing_key, by_fingerprint):
    configure(box, gpg_format="ssh", user_signingkey=signing_key.format(public(key).strip()),
              commit_gpgsign="true", tag_gpgsign="true")
    box.policy(ssh={"keys": [fingerprint(box, key) if by_fingerprint else KEY], "sign_commits": True})

    box.run(f"{COMMIT} && git tag -m Tag v1").ok()
    assert uses(box) == [("a signature for git", "allow")] * 2
    verify(box, key, "verify-commit HEAD")
    verify(box, key, "verify-tag v1")


def test_the_repositorys_own_settings_with_another_program_and_no_network(box, key):
    configure(box, "--local", gpg_format="ssh", user_signingkey=key, commit_gpgsign="true",
              gpg_ssh_program="/opt/1Password/op-ssh-sign")
    box.policy(ssh={"keys": [KEY], "sign_commits": True})
    box.write("signers", f"test@example.com {public(key)}")

    box.run(f"{COMMIT} && git -c gpg.ssh.allowedSignersFile=signers verify-commit HEAD",
            "--network", "none").ok()
    verify(box, key, "verify-commit HEAD")


def test_a_command_that_finds_the_key(box, key):
    configure(box, gpg_format="ssh", gpg_ssh_defaultKeyCommand="ssh-add -L", commit_gpgsign="true")
    box.policy(ssh={"keys": [KEY], "sign_commits": True})
    box.run(COMMIT).ok()
    verify(box, key, "verify-commit HEAD")


@pytest.mark.parametrize("section", [
    None, {"keys": [KEY]}, {"keys": ["~/.ssh/personal"], "sign_commits": True},
])
@pytest.mark.parametrize("literal", [False, True])
def test_without_leave_the_commit_fails_with_the_cure(box, key, section, literal):
    configure(box, gpg_format="ssh", user_signingkey=public(key).strip() if literal else f"{key}.pub",
              commit_gpgsign="true")
    box.policy(ssh=section)
    named = fingerprint(box, key) if literal or section else f"{key}.pub"

    assert_not_committed(box, f'ssh: {{keys: ["{named}"], sign_commits: true}}')
    box.policy(ssh={"keys": [named], "sign_commits": True})
    box.run(COMMIT).ok()


@pytest.mark.parametrize("scope, settings", [
    ("--global", {}),
    ("--global", {"user_signingkey": "3AA5C34371567BD2"}),
    ("--local", {"user_signingkey": "3AA5C34371567BD2", "gpg_format": "openpgp"}),
])
def test_openpgp_fails_with_the_cure(box, key, scope, settings):
    configure(box, scope, commit_gpgsign="true", **settings)
    box.policy(ssh={"keys": [KEY], "sign_commits": True})
    assert_not_committed(box, "OpenPGP", "set gpg.format to ssh")


def test_signing_that_the_repository_includes_from_outside_is_not_lost(box):
    configure(box, "--local", include_path=box.write("~/signing", "[commit]\ngpgSign\n"))
    assert_not_committed(box, "sign_commits: true")
    box.write("~/signing", "[commit]\ngpgSign = no\n")
    box.run(COMMIT).ok()


def test_nothing_changes_for_a_user_who_does_not_sign(box):
    configure(box, commit_gpgsign="false")
    assert box.run(f"{COMMIT} && ! git config gpg.format").ok() == ""
