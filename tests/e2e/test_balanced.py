"""The default preset: code hosts, registries and documentation can be read, and not written."""

import io
import zipfile

import pytest

from forge import Forge
from testnet import PRIVATE_ADDRESS


def test_clone_and_lfs_download_work_and_pushes_do_not(box, net):
    host = "github.com"
    forge = Forge(net, host)
    url = forge.create("acme/app")
    box.write("large.bin", "in LFS\n")
    box.native(f"git lfs install && git lfs track '*.bin' && git add -A && git commit -qm Add && "
               f"git remote add origin {url} && git push origin main").ok()
    assert box.run(f"git clone -q {url} /tmp/app && cat /tmp/app/large.bin").ok() == "in LFS\n"

    box.write("other.bin", "a leak\n")
    box.native("git add -A && git commit -qm More").ok()
    box.run("git lfs push origin main").failed()
    push = box.run("git push --no-verify origin HEAD:refs/heads/new 2>&1")
    assert push.status != 0 and "pushing to acme/app is not allowed" in push.out
    assert (len(forge.objects), forge.refs("acme/app")) == (1, ["refs/heads/main"])
    box.run("git push origin HEAD:refs/heads/new", "--allow", host).ok()
    assert len(forge.objects) == 2


def wheel():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("tiny.py", "print('installed')\n")
        archive.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("tiny-1.0.dist-info/RECORD", "")
    return out.getvalue()


def test_pip_installs(box, net):
    link = '<a href="https://files.pythonhosted.org/tiny-1.0-py3-none-any.whl">tiny</a>'
    net.serve_https("pypi.org", lambda request: (200, {"Content-Type": "text/html"}, link))
    net.serve_https("files.pythonhosted.org", lambda request: wheel())
    install = "python3 -m pip -q --disable-pip-version-check install --target lib tiny && python3 lib/tiny.py"
    assert box.run(install).ok() == "installed\n"


@pytest.mark.parametrize("method, url, allowed", [
    ("GET", "https://docs.python.org/3/", True),
    ("GET", "https://static.crates.io/crates/a/a-1.crate", True),
    ("GET", "https://api.github.com/repos/a/b", True),
    ("POST", "https://api.osv.dev/v1/querybatch", True),
    ("GET", "https://gitlab.com/a/b/c.git/info/refs?service=git-upload-pack", True),
    ("GET", "https://gitlab.com/a/b/c.git/info/refs?service=git-receive-pack", False),
    ("POST", "https://api.github.com/gists", False),
    ("PUT", "https://crates.io/api/v1/crates/new", False),
    ("POST", "https://rubygems.org/api/v1/gems", False),
    ("POST", "https://upload.pypi.org/legacy/", False),
    ("POST", "https://uploads.github.com/repos/a/b/releases/1/assets", False),
    ("GET", "https://gist.github.com/", False),
    ("GET", "https://anyone.github.io/", False),
    ("GET", "https://storage.googleapis.com/anyones-bucket/x", False),
    ("GET", "https://storage.googleapis.com/proxy-golang-org-prod/../anyones-bucket/x", False),
])
def test_what_is_allowed(box, method, url, allowed):
    assert box.paddock("why", "request", method, url).status == (0 if allowed else 1)
    assert box.paddock("why", "--network", "locked", "request", method, url).status == 1


def test_a_graphql_query_passes_and_a_mutation_does_not(box, net):
    api = net.serve_https("api.github.com")
    for operation in "query { viewer { login } }", "mutation { createIssue { id } }":
        box.run(["curl", "-sS", "-H", "Content-Type: application/json", "-d", f'{{"query": "{operation}"}}',
                 f"{api.url}graphql"]).ok()
    assert [b"viewer" in request.body for request in api.requests] == [True]


def test_a_presets_name_may_not_lead_to_a_private_address(box, net):
    net.host("docs.rs", PRIVATE_ADDRESS)
    box.assert_stopped(["curl", "-fsS", net.serve_https("docs.rs").url])


def test_the_preset_is_named_has_no_wildcard_and_is_not_read_back(box):
    assert "preset balanced" in box.paddock("why", "connect", "pypi.org:443").ok()
    shown = box.paddock("policy", "show").ok()
    entries = [line for line in shown.splitlines() if "default: preset balanced" in line]
    assert len(entries) > 30
    for line in entries:
        assert line.startswith("#") and "*" not in line.split(",")[0] and "requests" in line


def test_the_users_own_rules_displace_the_presets(box):
    box.policy(network={"allow": [{"host": "github.com", "git": {"repos": ["acme/app"]}}]})
    fetch = "https://github.com/%s.git/info/refs?service=git-upload-pack"
    box.paddock("why", "request", "GET", fetch % "acme/app").ok()
    assert box.paddock("why", "request", "GET", fetch % "other/app").status == 1
