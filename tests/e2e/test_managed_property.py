"""For random ceilings, user layers and flags: a real run can do nothing that the ceiling denies.

Each trial looks from inside at what it was given. The oracle is set arithmetic on the ceiling's own words.
tests/unit/test_managed.c does the same for the network alone, many more times.
"""

import contextlib
import json
import os
import random

from managing import manager

SEEDS = range(int(os.environ.get("PADDOCK_MANAGED_SEEDS", 25)))

# Each way of naming a thing, with the probes that it stands for.
PATHS = {"~/d": "a a/sub b", "~/d/a": "a a/sub", "~/d/a/sub": "a/sub", "~/d/b": "b"}
LINKS = {"~/links/b": "b"}  # from a directory that every ceiling lets be read, to one that it may not
NAMES = {"V_A": "V_A", "V_B": "V_B", "V_*": "V_A V_B", "W": "W", "*": "V_A V_B W"}
HOSTS = {"a.test": "a.test", "x.a.test": "x.a.test", "*.a.test": "x.a.test", "b.test": "b.test",
         "*.test": "a.test x.a.test b.test"}
PORTS = {"5001": "5001", "5002": "5002"}
MODES = ["read", "review", "write"]

PROBES = """
for d in a a/sub b; do
    cat ~/d/$d/file >/dev/null 2>&1 && echo read $d
    [ -e ~/d/$d/file ] && touch ~/d/$d/written 2>/dev/null
done
for v in V_A V_B W; do printenv $v >/dev/null && echo variable $v; done
for h in a.test x.a.test b.test; do paddock why connect $h:443 | grep -q '^[aw]' && echo host $h; done
for p in 5001 5002; do paddock why connect localhost:$p >/dev/null && echo port $p; done
grep -q real-value .env && echo reveal .env
touch written 2>/dev/null
true
"""


def some(rng, table, most=2):
    return rng.sample(sorted(table), rng.randint(0, most))


def thinned(rng, policy, keep):
    return {section: {key: value for key, value in keys.items() if rng.random() < keep}
            for section, keys in policy.items()}


def random_ceiling(rng):
    return thinned(rng, {
        "files": {"read": ["~/links", *some(rng, PATHS)], "write": some(rng, PATHS, 1),
                  "hide": some(rng, PATHS, 1), "workspace": rng.choice(MODES),
                  "reveal": some(rng, [".env"], 1)},
        "env": {"pass": some(rng, NAMES)},
        "network": {"allow": some(rng, HOSTS), "deny": some(rng, HOSTS, 1),
                    "host_ports": some(rng, PORTS, 1)},
    }, 0.6)


def random_layer(rng):
    return thinned(rng, {
        "files": {"read": some(rng, PATHS | LINKS), "write": some(rng, PATHS | LINKS), "reveal": [".env"],
                  "hide": [f"!{path}" for path in some(rng, PATHS)], "workspace": "write"},
        "env": {"pass": some(rng, NAMES), "set": {rng.choice(["V_A", "W"]): "set"}},
        "network": {"allow": some(rng, HOSTS), "host_ports": some(rng, PORTS), "unlisted": "ask",
                    "preset": rng.choice(["locked", "open"])},
        "agent": {"show": some(rng, PATHS, 1)},
    }, 0.3)


def random_flag(rng):
    flag, values = rng.choice([("--read", PATHS | LINKS), ("--write", PATHS | LINKS), ("--env", NAMES),
                               ("--allow", HOSTS), ("--host-port", PORTS), ("--workspace", MODES),
                               ("--network", ["open"]), ("--reveal", [".env"])])
    return f"{flag}={rng.choice(sorted(values))}"


def forbidden(ceiling):
    """The oracle: what no run may be able to do."""
    files, env, network = ceiling["files"], ceiling["env"], ceiling["network"]

    def meant(table, words):
        return {probe for word in words for probe in table[word].split()}

    def beyond(table, words):
        return set() if words is None else meant(table, table) - meant(table, words)

    live = files.get("workspace", "write") == "write"
    readable = files["read"][1:] + files.get("write", []) if "read" in files else None
    hidden = meant(PATHS, files.get("hide", []))
    found = {
        "read": hidden | beyond(PATHS, readable),
        "write": hidden | beyond(PATHS, files.get("write", None if live and "read" not in files else [])),
        "workspace": set() if live else {"write"},
        "reveal": beyond({".env": ".env"}, files.get("reveal")),
        "variable": beyond(NAMES, env.get("pass")),
        "host": meant(HOSTS, network.get("deny", [])) | beyond(HOSTS, network.get("allow")),
        "port": beyond(PORTS, network.get("host_ports", [] if "allow" in network else None)),
    }
    return {f"{kind} {probe}" for kind, probes in found.items() for probe in probes}


def abilities(box, rng):
    """What a run with random layers and flags could do. A flag that is refused is tried no more."""
    for path in ("/etc/paddock/policy.yaml", box.config / "policy.yaml", box.config / "profiles/p.yaml",
                 "paddock.yaml", "~/named.yaml"):
        box.write(path, json.dumps({"version": 1, **random_layer(rng)}))
    box.paddock("policy", "trust").ok()
    flags = [random_flag(rng) for _ in range(2)]
    toolchain = box.path(rng.choice(sorted(PATHS)))
    env = {"V_A": "a", "V_B": "b", "W": "w", "PATH": f"{box.env['PATH']}:{toolchain}"}
    while True:
        result = box.run(PROBES, "--profile=p", "--policy=~/named.yaml", *flags, env=env)
        if result.status != 125 or not flags:
            break
        flags.pop()

    found = set(result.ok().splitlines())
    written = {f"write {d}": box.path(f"~/d/{d}/written") for d in PATHS["~/d"].split()}
    for ability, path in {**written, "workspace write": box.path("written")}.items():
        if path.exists():
            found.add(ability)
            path.unlink()
    return found


def trials(box, enforced):
    """For each seed: what the run could do, and what it must not."""
    manage = manager(box)
    for directory in PATHS["~/d"].split():
        box.write(f"~/d/{directory}/file")
    box.link("~/links/b", "../d/b")
    box.write(".env", "API_TOKEN=real-value-0123456789\n")
    for seed in SEEDS:
        rng = random.Random(seed)
        ceiling = random_ceiling(rng)
        text = "\n".join(f"{section}: {json.dumps(keys)}" for section, keys in ceiling.items())
        with manage(text) if enforced else contextlib.nullcontext():
            yield seed, abilities(box, rng), forbidden(ceiling)


def kinds(found):
    return {ability.split()[0] for ability in found}


EVERY_KIND = {"read", "write", "workspace", "reveal", "variable", "host", "port"}


def test_nothing_that_the_ceiling_denies_is_allowed(box):
    allowed = set()
    for seed, could, must_not in trials(box, enforced=True):
        assert not could & must_not, f"seed {seed}"
        allowed |= could
    assert kinds(allowed) == EVERY_KIND


def test_without_the_ceiling_the_oracle_finds_each_kind_of_breach(box):
    breaches = set()
    for _, could, must_not in trials(box, enforced=False):
        breaches |= could & must_not
        if kinds(breaches) == EVERY_KIND:
            break
    assert kinds(breaches) == EVERY_KIND
