"""A hundred runs at once, ten of them in one workspace."""

from testnet import DECOY, PADDOCK, process_states, wait_until
from testnet.load import HOST, INSPECTED, PATIENCE, start_server

RUNS, TOGETHER = 100, 10
WORK = f"""
    echo ready; read _
    curl -fsS https://{HOST}/small > result.$N && mkdir part$N && echo planted > part$N/.envrc
    git config user.name Run$N; cat .env ~/.ssh/id_ed25519; curl -s http://denied$N.example/ >/dev/null
"""


def test_each_does_its_work_and_keeps_its_boundary(box, net):
    start_server(net)
    box.policy(**INSPECTED)
    places = [box.work if n < TOGETHER else box.path(f"~/project{n}") for n in range(RUNS)]
    for place in set(places):
        box.write(place / ".env", f"API_TOKEN={DECOY}-0123456789abcdef\n")
        box.native("git init -q", cwd=place).ok()

    runs = [box.start(WORK, "--name", f"run{n}", "--env", f"N={n}", cwd=place)
            for n, place in enumerate(places)]
    for run in runs:
        run.expect("ready", timeout=PATIENCE)
    assert len(box.paddock("ps", "--json").ok().splitlines()) == RUNS
    for run in runs:
        run.send("\n")
    for n, (run, place) in enumerate(zip(runs, places)):
        said = run.finish(timeout=PATIENCE).ok()
        assert "API_TOKEN=" in said and DECOY not in said
        assert (place / f"result.{n}").read_text() == "small"
        assert not (place / f"part{n}/.envrc").exists()
        assert [entry["target"] for entry in box.log(f"run{n}", "--denied")] == [f"denied{n}.example:80"]

    held = "".join(box.paddock("diff", f"run{n}").out for n in range(RUNS))
    assert held.count("+planted") == RUNS
    assert "Run" in box.native("git config user.name").ok()
    wait_until(lambda: not any(map(process_states, (PADDOCK, "paddock-init", "paddock-gateway"))),
               "every process has ended")
