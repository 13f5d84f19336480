"""The registries of the user's own configuration are allowed, and their tokens bound."""

import base64
import json
import shutil

import pytest

from registries import serve_npm
from testnet import CA_FILE, DECOY, PRIVATE_ADDRESS

BASIC = "Basic " + base64.b64encode(f"me:{DECOY}".encode()).decode()
QUIETLY = "--no-update-notifier --fetch-retries=0"


@pytest.fixture
def box(box):
    del box.env["npm_config_registry"]
    box.write("package.json", '{"name": "app", "version": "2.0.0"}')
    return box


def allows(box, host, *flags, **options):
    return box.paddock("why", *flags, "request", "GET", f"https://{host}/x", **options).status == 0


def test_npm_installs_and_audits_with_a_private_scope_and_cannot_publish(box, net):
    public = serve_npm(net, "mirror.example", "/npm/all/")
    net.host("npm.corp.example", PRIVATE_ADDRESS)
    private = serve_npm(net, "npm.corp.example", authorization=f"Bearer {DECOY}")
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
    theirs = serve_npm(net, "theirs.example")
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
    own = serve_npm(net, "own.example", authorization=BASIC)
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


def test_cargos_registries_are_allowed_and_its_tokens_are_placeholders(box):
    box.write("~/.cargo/config.toml", """
[registries]
one = { index = "sparse+https://one.example/index/" }
[registries."my-two"]
index = 'https://two.example/index.git'  # git
[source.crates-io]
replace-with = "mirror"
[source.mirror]
registry = "sparse+https://three.example/"
[source.""]
replace-with = "nameless"
[http]
proxy = "https://proxy.example"
[env]
KEY = "%s"
""" % DECOY)
    box.write("~/.cargo/credentials.toml", f'[registry]\ntoken = "{DECOY}-0"\n'
              f'[registries.one]\ntoken = "Bearer {DECOY}-1"\n[registries.my-two]\ntoken = "{DECOY}-2"\n')
    box.write(".cargo/config.toml", '[registries.theirs]\nindex = "sparse+https://theirs.example/"\n')
    box.env.update(CARGO_REGISTRIES_FOUR_INDEX="sparse+https://four.example/",
                   CARGO_REGISTRIES_FOUR_TOKEN=DECOY, CARGO_REGISTRIES_THEIRS_TOKEN=DECOY)

    assert all(allows(box, f"{name}.example") for name in ("one", "two", "three", "four"))
    assert not allows(box, "proxy.example") and not allows(box, "theirs.example")
    for service, status in ("upload", 0), ("receive", 1):
        url = f"https://two.example/index.git/git-{service}-pack"
        assert box.paddock("why", "request", "POST", url).status == status
    inside = box.run("env; cat ~/.cargo/*").ok()
    assert DECOY not in inside and "THEIRS" not in inside and "nameless" not in inside
    for part in ("REGISTRIES_ONE_TOKEN=Bearer ", "REGISTRIES_MY_TWO_TOKEN=", "REGISTRIES_FOUR_TOKEN=",
                 "source.crates-io.replace-with = 'mirror'"):
        assert part in inside


def test_mavens_logins_go_to_the_sites_that_have_their_ids(box, net):
    mirror, other = net.serve_https("mirror.example"), net.serve_https("other.example")
    box.env["PASSWORD"] = DECOY
    box.write("~/.m2/settings.xml", f"""<?xml version="1.0"?><settings xmlns="urn:x">
        <servers>
          <server><id>m</id><username>me</username><password>${{env.PASSWORD}}</password></server>
          <server><id>deploy</id><username>me</username><password>{DECOY}-1</password></server>
          <server><id>o</id><password>{{encrypted}}</password><configuration><httpHeaders><property>
            <name>Private-Token</name><value>{DECOY}-2</value></property></httpHeaders></configuration></server>
        </servers>
        <mirrors>
          <mirror><id>m</id><url>{mirror.url}</url><mirrorOf>central</mirrorOf></mirror>
          <mirror><id>b</id><url>https://blocked.example/</url><blocked>true</blocked></mirror>
          <!-- <mirror><url>https://old.example/</url></mirror> -->
        </mirrors>
        <profiles><profile><properties><key>{DECOY}</key></properties>
          <repositories><repository><id>o</id><url>{other.url}</url></repository></repositories>
        </profile></profiles></settings>""")
    assert not allows(box, "blocked.example") and not allows(box, "old.example")
    result = box.run(f"""cat ~/.m2/settings.xml
        value() {{ sed -n "s|<$1>\\(.*\\)</$1>|\\1|p" ~/.m2/settings.xml; }}
        curl -sS -u "me:$(value password)" {mirror.url}
        curl -sS -H "Private-Token: $(value value)" {other.url}
        curl -sS -u "me:$(value password)" {other.url}""")
    assert DECOY not in result.ok() and "deploy" not in result.out and "encrypted password" in result.err
    assert mirror.requests[0].headers["Authorization"] == BASIC
    assert other.requests[0].headers["Private-Token"] == f"{DECOY}-2"
    assert BASIC not in [request.headers["Authorization"] for request in other.requests]


def test_malformed_maven_settings_are_named_and_the_run_goes_on(box):
    box.write("~/.m2/settings.xml", f"<settings>\n<password>{DECOY}</settings>")
    result = box.run("test ! -e ~/.m2/settings.xml")
    assert result.status == 0 and "settings.xml: line 2" in result.err and DECOY not in result.err


def test_yarns_registries_are_allowed_and_its_tokens_are_placeholders(box):
    box.write("~/.yarnrc", 'registry "https://one.example"\n"@a:registry" "https://two.example"\n'
                           'proxy "https://proxy.example"\n')
    box.write("~/.yarnrc.yml", json.dumps({
        "npmRegistryServer": "${UNSET:-https://three.example}", "npmAuthToken": "${TOKEN}",
        "npmScopes": {"a": {"npmRegistryServer": "https://four.example", "npmAuthIdent": f"me:{DECOY}-1"}},
        "npmRegistries": {"//five.example/npm": {"npmAuthToken": f"{DECOY}-2"}},
        "httpsProxy": f"https://me:{DECOY}@proxy.example"}))
    box.write(".yarnrc.yml", "npmRegistryServer: https://theirs.example\n")
    box.env["TOKEN"] = DECOY
    assert all(allows(box, f"{name}.example") for name in ("one", "two", "three", "four", "five"))
    assert not allows(box, "proxy.example") and not allows(box, "theirs.example")
    inside = box.run("env; cat ~/.yarnrc ~/.yarnrc.yml").ok()
    assert DECOY not in inside and inside.count("npmAuth") == 3 and "\nTOKEN=" in inside
