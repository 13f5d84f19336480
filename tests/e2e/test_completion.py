"""`paddock complete`, and the scripts that call it, in the real shells."""

import re

import pytest

from checkout import CHECKOUT
from testnet import Terminal, snapshot

SCRIPTS = CHECKOUT / "packaging/completions"

# Each ends with a prompt of its own.
SHELLS = {
    "bash": f". /usr/share/bash-completion/bash_completion; . {SCRIPTS}/paddock.bash; PS1=rea''dy:",
    "zsh": "ZDOTDIR=~/zsh zsh -d",
    "fish": f"fish --no-config -C 'function fish_prompt; echo rea\"\"dy:; end; source {SCRIPTS}/paddock.fish;"
            " set fish_autosuggestion_enabled 0'",
}
ZSHRC = f"""
fpath=({SCRIPTS} $fpath)
autoload -Uz compinit
compinit -u -D
PS1=ready:
"""


def complete(box, *words):
    """Returns what the shell is to add, and the words."""
    directive, *lines = box.paddock("complete", "--", *words).ok().splitlines()
    return directive, sorted(line.split("\t")[0] for line in lines)


def test_every_command_form_and_option_of_the_help_is_offered(box):
    text = box.paddock("--help").ok()
    shared = set(re.findall(r"^  (--\S+)", text, re.MULTILINE))
    usages = re.findall(r"^  paddock ([a-z]+)(.*)\n      ", text, re.MULTILINE)
    assert {name for name, _ in usages} < set(complete(box, "")[1])
    for name, usage in usages:
        forms = re.findall(r"(?:^|\] | \| |^ )([a-z]+)\b", usage)
        assert set(forms) <= set(complete(box, name, "")[1]), name
        offered = set(complete(box, name, "-")[1]).union(*(complete(box, name, f, "-")[1] for f in forms))
        own = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))
        assert offered == (own | shared if "OPTIONS" in usage else own), name


@pytest.mark.parametrize("line, directive, words", [
    ("co", "nothing", "codex complete copilot"),
    ("--review co", "nothing", "codex copilot"),
    ("run --network ", "nothing", "balanced locked none open"),
    ("run --workspace=r", "nothing", "--workspace=read --workspace=review"),
    ("run --profile gi", "nothing", "github"),
    ("run --allow ", "nothing", ""),
    ("run --read ", "files", ""),
    ("run --read --review --qu", "nothing", "--quiet"),
    ("run ", "command 1", ""),
    ("run --allow a:1 git --no", "files", ""),
    ("-- git ", "files", ""),
    ("claude --rev", "files", ""),
    ("exec api -- -", "command 3", ""),
    ("mcp -- ", "command 2", ""),
    ("why --program curl re", "nothing", "read request"),
    ("why read ", "files", ""),
    ("why connect ", "nothing", ""),
    ("policy trust -", "nothing", "--revoke"),
    ("policy diff a ", "files", ""),
    ("policy import --from o", "nothing", "openshell"),
    ("policy import a --from c", "nothing", "claude codex cursor"),
    ("shim install --system cl", "nothing", "claude"),
    ("diff -- a ", "files", ""),
    ("help do", "nothing", "doctor"),
    ("doctor a b ", "nothing", ""),
])
def test_what_a_word_can_be(box, line, directive, words):
    assert complete(box, *line.split(" ")) == (directive, words.split())


def test_runs_and_your_own_profiles(box):
    for name in ("mine", "a b", "$(touch planted)", "line\nbreak"):
        box.write(box.config / f"profiles/{name}.yaml", "version: 1\n")
    ended = box.run("echo $PADDOCK_RUN", "--name", "over").ok().strip()
    box.write("~/elsewhere/file")
    other = box.run("echo $PADDOCK_RUN", cwd="~/elsewhere").ok().strip()
    alive = box.start("echo $PADDOCK_RUN; cat", "--name", "api").expect("\n")

    before = snapshot(box.work, box.config)
    assert complete(box, "log", "")[1] == sorted([ended, alive, "api", "over"])
    assert complete(box, "log", other[:8])[1] == [other]
    assert complete(box, "stop", "")[1] == sorted([alive, "api"])
    assert complete(box, "--resume", "ov")[1] == ["over"]
    shipped = {path.stem for path in (CHECKOUT / "profiles").glob("*.yaml")}
    assert set(complete(box, "--profile", "")[1]) == shipped | {"mine"}
    assert snapshot(box.work, box.config) == before


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(box, shell):
    box.write("~/zsh/.zshrc", ZSHRC)
    box.write("two words.txt")
    box.write("~/.local/share/fish/generated_completions/none")  # or fish would start to make them
    box.run(["true"], "--name", "nightly").ok()
    terminal = Terminal(box)
    terminal.enter(SHELLS[shell])
    terminal.expect("ready:")
    for typed, completed in [
        ("doc", "doctor"),
        ("policy tr", "policy trust"),
        ("run --push", "run --push-default-branch"),
        ("run --network=lo", "run --network=locked"),
        ("run --allow a.example:443 --profile gith", "run --allow a.example:443 --profile github"),
        ("log nig", "log nightly"),
        ("why read two", r"why read two\ words.txt"),
        ("run --hide=READ", "run --hide=README.md"),
        ("run --env=A=b --allow a:1 -- sha512su", "run --env=A=b --allow a:1 -- sha512sum"),
        ("run --allow a:1 cat READ", "run --allow a:1 cat README.md"),
    ]:
        terminal.paste(f"paddock {typed}")
        terminal.press("Tab")
        terminal.expect(f"paddock {completed}")
        terminal.press("C-u")
