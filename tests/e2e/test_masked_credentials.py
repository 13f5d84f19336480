"""Credential files are seen inside as masked copies, and `files.mask` binds their fields to hosts."""

import base64
import json

import pytest

from copying import held
from forge import Forge
from testnet import DECOY

ENCODED = base64.b64encode(f"me:{DECOY}".encode()).decode()
FILES = {
    "~/.npmrc": f"fund=false\n//a.example/:_authToken={DECOY}\n//b.example/:_auth={ENCODED}\n",
    "~/.netrc": f"machine kept.example login me password {DECOY}\n",
    "~/.git-credentials": f"https://me:{DECOY}@kept.example\n",
    "~/.config/gh/hosts.yml": f"kept.example:\n    oauth_token: {DECOY}\n    user: me\n",
    "~/.aws/credentials": f"[default]\naws_secret_access_key = {DECOY}\nregion = kept\n",
    "~/.docker/config.json": json.dumps({"auths": {"kept.example": {"auth": ENCODED}}}),
}


def assert_masked(inside, real):
    assert DECOY not in inside and ENCODED not in inside
    assert len(inside) == len(real) and inside[:10] == real[:10]


@pytest.mark.parametrize("grant", ["--read", "--write"])
def test_a_grant_of_the_home_shows_masked_copies(box, grant):
    paths = [box.write(name, text) for name, text in FILES.items()]
    assert_masked(box.run(["cat", *paths], grant, "~", "--network", "none").ok(), "".join(FILES.values()))


@pytest.mark.parametrize("granted", ["~/.aws", "~/.aws/credentials"])
def test_a_narrow_grant_does_too_until_it_is_revealed(box, granted):
    path = box.write("~/.aws/credentials", FILES["~/.aws/credentials"])
    assert_masked(box.run(["cat", path], "--read", granted).ok(), path.read_text())
    assert DECOY in box.run(["cat", path], "--read", granted, "--reveal", path).ok()


def test_the_workspaces_own_and_another_projects(box):
    paths = [box.write(name, FILES["~/.npmrc"]) for name in ("app/.npmrc", "~/other-project/.npmrc")]
    assert_masked(box.run(["cat", *paths], "--read", "~/other-project").ok(), 2 * FILES["~/.npmrc"])


@pytest.mark.parametrize("name, text, field", [
    ("~/.tool/auth.json", '{\n  "user": {"code": "%s"}\n}\n', "user.code"),
    ("~/.tool/config", "users:\n- name: me\n  code: %s # mine\n", "users.*.code"),
    ("settings.ini", "[main]\r\ncode = %s\r\n", "code"),
    ("/srv/tool/vars", "export CODE='%s'\n", "CODE"),
])
def test_a_named_field_reaches_only_its_host(box, net, name, text, field):
    own, other = net.serve_https("own.example"), net.serve_https("other.example")
    path = box.write(name, text % DECOY)
    box.policy(files={"mask": [{"file": name, "fields": [field], "hosts": ["own.example"]}]},
               network={"allow": ["own.example", "other.example"]})
    cut = f"tail -c +{text.index('%s') + 1} {path} | head -c {len(DECOY)}"
    inside = box.run(f"cat {path}; for url in {own.url} {other.url}; do "
                     f'curl -fsS -o /dev/null -H "Authorization: Bearer $({cut})" $url; done').ok()
    placeholder = other.requests[0].headers["Authorization"].removeprefix("Bearer ")
    assert placeholder != DECOY and inside.splitlines() == (text % placeholder).splitlines()
    assert own.requests[0].headers["Authorization"] == f"Bearer {DECOY}"


def test_two_entries_bind_one_files_fields_to_different_hosts(box, net):
    servers = {name: net.serve_https(f"{name}.example") for name in "ab"}
    box.write(".env", "A=value-for-a\nB=value-for-b\n")
    box.policy(files={"mask": [{"file": ".env", "fields": [name.upper()], "hosts": [f"{name}.example"]}
                               for name in servers]}, network={"allow": ["a.example", "b.example"]})
    box.run('. ./.env; for key in $A $B; do '
            'curl -sS -H "Authorization: Bearer $key" https://a.example https://b.example; done').ok()
    for name, server in servers.items():
        sent = [request.headers["Authorization"] for request in server.requests]
        assert [value for value in sent if "value-for" in value] == [f"Bearer value-for-{name}"]


def test_each_password_in_netrc_goes_only_to_its_own_machine(box, net):
    one = net.serve_https("one.example")
    box.write("~/.netrc", f"machine one.example login me password {DECOY}\n"
                          "machine two.example login me password for-two-only\n")
    box.policy(files={"mask": [{"file": "~/.netrc", "hosts": ["one.example", "two.example"]}]},
               network={"allow": ["one.example"]})
    box.run(f"python3 -c 'import netrc; netrc.netrc()' && curl -fsSn {one.url} && "
            f"curl -sS -u me:$(awk '/two/ {{print $6}}' ~/.netrc) {one.url}").ok()
    own, other = (request.headers["Authorization"] for request in one.requests)
    assert own == f"Basic {ENCODED}" and b"for-two-only" not in base64.b64decode(other.split()[1])


def test_nothing_stays_in_or_is_planted_through_the_private_home(box):
    real = box.write("~/.aws/credentials", FILES["~/.aws/credentials"])
    box.run(f"ln -s {box.work} ~/.aws").ok()
    box.policy(files={"mask": ["~/.aws/credentials"]})
    assert_masked(box.run("cat ~/.aws/credentials && ! echo x >> ~/.aws/credentials").ok(), real.read_text())
    assert not box.path("credentials").exists()
    box.policy()
    assert box.run("ls -A ~/.aws").ok() == ""


def test_a_dotfile_managers_link_is_followed_but_not_a_workloads(box):
    box.path("~/.netrc").unlink()
    box.link("~/.netrc", box.write("~/dotfiles/netrc", FILES["~/.netrc"]))
    box.policy(files={"mask": ["~/.netrc", "settings.ini"]})
    assert_masked(box.run("cat ~/.netrc").ok(), FILES["~/.netrc"])
    box.run("ln -s ~/.ssh/id_ed25519 settings.ini").ok()
    box.run("true").refused("cannot mask settings.ini", "could have made")


@pytest.mark.parametrize("entry, says", [
    ({"file": "a.json", "fields": ["tokn"]}, 'no field "tokn". Did you mean "token"?'),
    ({"file": "a.json", "format": "xml"}, "use one of json"),
    ({"file": "a.json", "hosts": ["*"]}, "anyone's server"),
    ({"fields": ["token"]}, "names no file"),
    ("broken.json", "cannot mask broken.json: line 2"),
])
def test_a_mask_that_cannot_hold_stops_the_run(box, entry, says):
    box.write("a.json", json.dumps({"token": DECOY}))
    box.write("broken.json", f'{{\n"token": {DECOY}}}')
    box.policy(files={"mask": [entry]})
    result = box.run("true")
    result.refused("policy.yaml:1", says)
    assert DECOY not in result.err


@pytest.mark.parametrize("place", ["url", "extraheader"])
def test_a_token_in_the_repositorys_configuration_can_be_masked_and_bound(box, net, place):
    forge = Forge(net, "forge.example", authorization=f"Basic {ENCODED}")
    url = forge.create("me/project")
    if place == "url":
        url = url.replace("//", f"//me:{DECOY}@")
    else:
        box.native(["git", "config", f"http.{url}.extraheader", f"Authorization: {forge.authorization}"]).ok()
    box.native(["git", "remote", "add", "origin", url]).ok()
    box.policy(files={"mask": [{"file": ".git/config", "hosts": ["forge.example"]}]},
               network={"allow": ["forge.example"]})
    real = box.path(".git/config").read_text()
    assert_masked(box.run("cat .git/config && git push -qu origin main").ok(), real)
    assert forge.refs("me/project") == ["refs/heads/main"] and list(held(box)) == [".git/config"]
    box.paddock("apply", "--guarded", "--yes").ok()
    assert box.path(".git/config").read_text().startswith(real + '[branch "main"]')
