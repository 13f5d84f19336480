"""The workload's environment is a short allowlist, plus what the policy passes or sets."""

import pytest

from testnet import DECOY, USER

ANNOUNCE = """
#include <stdio.h>
__attribute__((constructor)) static void announce(int argc, char **argv) { dprintf(1, "%s\\n", *argv); }
"""


def environment(result):
    return dict(entry.split("=", 1) for entry in result.ok().split("\0")[:-1])


def inside(box, *flags, **outside):
    return environment(box.run(["env", "-0"], *flags, env=outside))


def test_what_programs_need_carries_over(box):
    kept = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8", "LC_TIME": "C",
            "TZ": "UTC", "NO_COLOR": "1"}
    seen = inside(box, **kept)
    assert {**kept, "HOME": str(box.home), "USER": USER}.items() <= seen.items()
    assert "/usr/bin" in seen["PATH"].split(":")


def test_everything_else_is_dropped(box):
    names = {"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "ANTHROPIC_API_KEY", "SSH_AUTH_SOCK", "DISPLAY", "TMUX",
             "DBUS_SESSION_BUS_ADDRESS", "https_proxy", "BASH_ENV", "CARGO_REGISTRY_TOKEN", "UNHEARD_OF"}
    outside = dict.fromkeys(names, DECOY)
    assert names <= set(environment(box.native(["env", "-0"], env=outside)))
    assert not names & set(inside(box, **outside))


def test_pass_takes_names_and_patterns(box):
    box.policy(env={"pass": ["RUST_LOG", "MYAPP_*", "UNSET"]})
    passed = {"RUST_LOG": "debug", "MYAPP_A": "a=b\nc", "MYAPP_EMPTY": ""}
    seen = inside(box, **passed, RUST_LOG_STYLE="x", NOT_MYAPP_A="x", MYAPP="x")
    assert passed.items() <= seen.items()
    assert not {"RUST_LOG_STYLE", "NOT_MYAPP_A", "MYAPP", "UNSET"} & set(seen)


def test_set_beats_the_outside_value_and_is_literal(box):
    values = {"CI": "1", "TERM": "dumb", "LITERAL": "$HOME ~"}
    box.policy(env={"set": values, "pass": ["CI"]})
    assert values.items() <= inside(box, CI="0", TERM="xterm").items()


@pytest.mark.parametrize("flag, value", [("NAME", "outside"), ("NAME=a=b", "a=b"), ("NAME=", "")])
def test_the_flag_passes_or_sets(box, flag, value):
    assert inside(box, "--env", flag, NAME="outside")["NAME"] == value


def test_loader_settings_for_the_workload_do_not_reach_paddocks_own_programs(box):
    box.native("cc -shared -fPIC -xc - -o announce.so", input=ANNOUNCE).ok()
    assert box.run(["true"], "--env", f"LD_PRELOAD={box.work}/announce.so").ok() == "true\n"


def test_the_run_has_an_id_and_a_record(box):
    first, second = (inside(box, PADDOCK_RUN="forged")["PADDOCK_RUN"] for _ in range(2))
    assert first != second
    assert (box.state / "runs" / first / "run.json").is_file()
