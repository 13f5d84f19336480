"""The kernel drops a cover when the host renames another file over it, so paddock puts it back."""

import pytest

from testnet import wait_until


def start_trying(start, attempt, *flags):
    """Returns a function that makes a running command try once more, and says whether it worked."""
    process = start(f"while read line; do ({attempt}) > /dev/null 2>&1; echo $?; done", *flags)

    def works():
        process.send("\n")
        return process.expect("\n") == "0"
    return works


@pytest.mark.parametrize("name, attempt", [
    ("secret", "cat secret"),
    ("deep/er/secret", "cat deep/er/secret"),
    (".envrc", "true >> .envrc"),
    (".vscode/settings.json", "true >> .vscode/settings.json"),
])
def test_a_file_that_an_editor_saves_is_covered_again(box, name, attempt):
    path = box.write(name, "first\n")
    works = start_trying(box.start, attempt, "--hide", "secret")
    works_natively = start_trying(box.start_native, attempt)
    assert not works()
    for text in ("second\n", "third\n"):
        box.write("~/saved", text).rename(path)
        wait_until(lambda: not works(), f"{name} is covered again")
        assert works_natively()
        assert path.read_text() == text


def test_gits_configuration_is_covered_again_and_keeps_the_hosts_edit(box):
    works = start_trying(box.start, "true >> .git/config")
    shows_edit = start_trying(box.start, "git config alias.st")
    assert not works() and not shows_edit()
    box.native("git config alias.st status").ok()
    wait_until(lambda: not works(), "git's configuration is covered again")
    assert shows_edit()
    assert box.native("true >> .git/config && git config alias.st").ok() == "status\n"
