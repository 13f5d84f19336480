"""The script and the policy of docs/ci.md, as they stand there."""

import re

from checkout import CHECKOUT

TOKEN = "ghs_made0up0for0this0test0000000000000000"
MAKEFILE = """test:
\tcurl -sS -H "Authorization: Bearer $$GITHUB_TOKEN" https://api.github.com/user > result
\techo "CI=$$CI token=$$GITHUB_TOKEN runner=$$RUNNER_TOKEN"
\tgit config http.extraheader
\tcurl -sS https://unlisted.example/
"""


def test_a_failing_job_keeps_its_status_its_secrets_and_its_artefacts(box, net):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.DOTALL))
    api, unlisted = net.serve_https("api.github.com"), net.serve_https("unlisted.example")
    box.write("Makefile", MAKEFILE)
    box.native(["git", "config", "http.extraheader", f"Authorization: Bearer {TOKEN}"]).ok()
    out = box.write("~/out/empty").parent
    job = box.native(["sh", "-ec", blocks["sh"]], env={
        "POLICY": box.write("~/ci.yaml", blocks["yaml"]), "OUT": out, "CI": "true", "GITHUB_TOKEN": TOKEN,
        "RUNNER_TOKEN": TOKEN})

    assert job.status == 2 and re.search(r"^CI=true token=\S+ runner=$", job.out, re.MULTILINE), job
    assert TOKEN not in job.out + job.err + "".join(path.read_text() for path in out.iterdir())
    assert api.requests[0].headers["Authorization"] == f"Bearer {TOKEN}" and unlisted.connections == []
    assert all("unlisted.example" in (out / name).read_text() for name in ("log.jsonl", "report.html"))
    assert not box.path("result").exists()
    box.native(["git", "apply", out / "changes.patch"]).ok()
    assert box.path("result").read_text() == "hello from api.github.com\n"
