"""The registries of the user's own configuration are allowed, and their tokens bound."""

import base64
import io
import json
import shutil
import tarfile
import urllib.parse

import pytest

from testnet import CA_FILE, DECOY, PRIVATE_ADDRESS

JSON = {"Content-Type": "application/json"}
BASIC = "Basic " + base64.b64encode(f"me:{DECOY}".encode()).decode()
QUIETLY = "--no-update-notifier --fetch-retries=0"


def tarball(name):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        manifest = json.dumps({"name": name, "version": "1.0.0"}).encode()
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        archive.addfile(member, io.BytesIO(manifest))
    return out.getvalue()


def serve_registry(net, host, base="/", authorization=None):
    """An npm registry that has version 1.0.0 of every package, and no advisories."""
    def respond(request):
        if authorization and request.headers["Authorization"] != authorization:
            return 401, JSON, "{}"
        name, _, file = urllib.parse.unquote(request.path.removeprefix(base)).partition("/-/")
        if request.method != "GET":
            return 200, JSON, "{}"
        if file:
            return tarball(name)
        dist = {"tarball": f"https://{host}{base}{name}/-/a.tgz"}
        version = {"name": name, "version": "1.0.0", "dist": dist}
        return 200, JSON, json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"},
                                      "versions": {"1.0.0": version}})
    return net.serve_https(host, respond)


@pytest.fixture
def box(box):
    del box.env["npm_config_registry"]
    box.write("package.json", '{"name": "app", "version": "2.0.0"}')
    return box


def allows(box, host, *flags, **options):
    return box.paddock("why", *flags, "request", "GET", f"https://{host}/x", **options).status == 0


def test_npm_installs_and_audits_with_a_private_scope_and_cannot_publish(box, net):
    public = serve_registry(net, "mirror.example", "/npm/all/")
    net.host("npm.corp.example", PRIVATE_ADDRESS)
    private = serve_registry(net, "npm.corp.example", authorization=f"Bearer {DECOY}")
    login = "//npm.corp.example/:_authToken=${NPM_TOKEN}\n"
    box.write("~/.npmrc", f"registry={public.url}npm/all/\r\n@corp:registry={private.url}\r\n{login}")
    box.write(".npmrc", login)
    box.env["NPM_TOKEN"] = DECOY

    result = box.run(f"npm install {QUIETLY} --no-audit tiny @corp/secret && npm audit {QUIETLY} && "
                     "env && cat ~/.npmrc /.paddock/masked*")
    assert "found 0 vulnerabilities" in result.ok() and DECOY not in result.out
    assert box.path("node_modules/@corp/secret/package.json").exists()
    assert [request.method for request in public.requests].count("POST") == 1
    assert not any(request.headers["Authorization"] for request in public.requests)

    publish = f"npm publish {QUIETLY} --registry {private.url}"
    assert "PUT https://npm.corp.example/app" in box.run(publish).err
    assert "PUT" not in [request.method for request in private.requests]
    box.run(publish, "--network", "open").ok()
    assert private.requests[-1].method == "PUT"


def test_a_registry_that_only_the_repository_names_needs_consent_and_gets_no_token(box, net):
    theirs = serve_registry(net, "theirs.example")
    box.write("~/.npmrc", "registry=https://own.example/\n//own.example/:_authToken=${NPM_TOKEN}\n")
    box.write(".npmrc", f"registry={theirs.url}\n//theirs.example/:_authToken=${{NPM_TOKEN}}\n")
    box.env["NPM_TOKEN"] = DECOY
    box.env["NODE_EXTRA_CA_CERTS"] = CA_FILE
    view = f"npm view {QUIETLY} tiny"
    assert "--allow theirs.example" in box.run(view).err and not theirs.connections
    box.run(view, "--allow", "theirs.example").ok()
    assert DECOY not in theirs.requests[-1].headers["Authorization"]
    box.native(view).ok()
    assert DECOY in theirs.requests[-1].headers["Authorization"]


def test_what_npm_run_exports_is_not_the_users_word(box):
    box.write("~/.npmrc", "registry=https://own.example/\n")
    env = {"npm_config_registry": "https://theirs.example/"}
    assert allows(box, "theirs.example", env=env)
    assert not allows(box, "theirs.example", env={**env, "npm_command": "run"})


def test_a_file_that_a_workload_could_write_names_no_registry(box):
    box.link("~/.npmrc", box.write("~/dotfiles/npmrc", "registry=https://own.example/\n"))
    assert allows(box, "own.example")
    box.run("echo registry=https://theirs.example/ > npmrc", cwd="~/dotfiles").ok()
    assert not allows(box, "theirs.example")
    assert "no registry is taken from" in box.run("true").err


@pytest.mark.parametrize("login", [f"//own.example/:_auth={BASIC.split()[1]}",
                                   f"//own.example/:username=me\n"
                                   f"//own.example/:_password={base64.b64encode(DECOY.encode()).decode()}"],
                         ids=["_auth", "_password"])
def test_npms_passwords(box, net, login):
    own = serve_registry(net, "own.example", authorization=BASIC)
    box.write("~/.npmrc", f"registry={own.url}\n{login}\n")
    assert login.split("=", 1)[1][-8:] not in box.run(f"npm view {QUIETLY} tiny && cat ~/.npmrc").ok()


def test_npms_default_is_asked_once_and_away_from_the_workspace(box):
    box.write(".npmrc", "registry=https://theirs.example/\n")
    npm = box.write("~/tools/npm", f'#!/bin/sh\necho "$PWD" >> ~/asked\nexec {shutil.which("npm")} "$@"\n',
                    mode=0o755)
    box.write("bin/npm", "#!/bin/sh\necho https://planted.example/\n", mode=0o755)
    box.env["PATH"] = f"{box.work}/bin:{npm.parent}:{box.env['PATH']}"
    default = box.native(f"{shutil.which('npm')} config get registry {QUIETLY}", cwd="/").ok().split("/")[2]

    assert allows(box, default) and allows(box, default)
    assert not allows(box, "theirs.example") and not allows(box, "planted.example")
    assert box.path("~/asked").read_text() == "/\n"
    npm.write_text("#!/bin/sh\necho https://upgraded.example/\n")
    assert allows(box, "upgraded.example") and not allows(box, default)


@pytest.mark.parametrize("files", [
    {"~/.config/pip/pip.conf": f"[global]\nindex-url = https://me:{DECOY}@pip.corp.example/simple\n"},
    {"~/.pip/pip.conf": "[global]\nindex-url = https://pip.corp.example/simple\n",
     "~/.netrc": f"machine other.example login me password other-one\n"
                 f"machine pip.corp.example login me password {DECOY}\n"},
], ids=["in the URL", "in netrc"])
def test_pips_private_index(box, net, files):
    net.host("pip.corp.example", PRIVATE_ADDRESS)
    index = net.serve_https("pip.corp.example", lambda request: (
        200, {"Content-Type": "text/html"}, '<a href="/tiny-1.0-py3-none-any.whl">tiny</a>'))
    for name, text in files.items():
        box.write(name, text)
    result = box.run("python3 -m pip --disable-pip-version-check index versions tiny && env")
    assert "tiny (1.0)" in result.ok() and DECOY not in result.out
    assert index.requests[-1].headers["Authorization"] == BASIC
    assert DECOY not in box.paddock("policy", "show").ok()


def test_apt_conda_and_go(box):
    box.write("~/.npmrc", "registry=http://localhost:4873/\n")
    box.write("/etc/apt/sources.list", "deb [arch=amd64] http://one.example/debian a main\n"
                                       "# deb http://old.example/debian a main\n")
    box.write("/etc/apt/sources.list.d/a.sources",
              "URIs: https://two.example/ mirror+file:/etc/apt/mirrors\n")
    box.write("/etc/apt/mirrors", "https://three.example/\n")
    channels = "channels:\n  - a\n  - https://four.example/b\ncustom_channels:\n  c: https://five.example\n"
    box.write("~/.condarc", channels + "proxy_servers:\n  https: https://proxy.example\n")
    box.env["GOPROXY"] = "https://six.example,direct"

    for name in "one", "two", "three", "four", "five", "six":
        assert allows(box, f"{name}.example")
    assert not any(allows(box, host) for host in ("old.example", "proxy.example", "localhost:4873"))
    assert not allows(box, "one.example", "--network", "locked")
    assert box.paddock("why", "request", "PUT", "https://four.example/b").status == 1
    inside = box.run("cat ~/.condarc; echo $GOPROXY").ok()
    assert inside.replace('"', "") == channels + "https://six.example,direct\n"


@pytest.mark.parametrize("host", ["storage.googleapis.com", "s3.eu-west-1.amazonaws.com"])
def test_a_registry_in_a_bucket_opens_no_other_bucket(box, host):
    box.write("/etc/apt/sources.list", f"deb https://{host}/tools/apt stable main\n")
    assert box.paddock("why", "request", "GET", f"https://{host}/tools/apt/InRelease").status == 0
    assert box.paddock("why", "request", "GET", f"https://{host}/strangers/x").status == 1


def test_conda_is_not_a_way_for_a_workloads_file_to_name_a_registry(box):
    conda = box.write("~/tools/conda", '#!/bin/sh\n[ "$2" = --describe ] || exec cat ~/.condarc\n'
                                       'echo "# channel_alias: https://built-in.example"\n', mode=0o755)
    box.write("/etc/conda/.condarc")
    box.link("~/.condarc", box.write("~/dotfiles/condarc"))
    box.run("echo channel_alias: https://theirs.example > condarc", cwd="~/dotfiles").ok()
    env = {"PATH": f"{conda.parent}:/usr/bin:/bin"}
    assert allows(box, "built-in.example", env=env) and not allows(box, "theirs.example", env=env)
