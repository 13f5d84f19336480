"""Install, build and test inside with each real tool. The result serves the host, and the other way round."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest

import registries
from managers import inside, install_rustup, link_program, needs, outside, put_on_path
from postgres import start_postgres
from registries import basic
from testnet import CA_FILE, DECOY, PRIVATE_ADDRESS, snapshot

MIRROR = "packages.corp.example"
NODE_TEST = "node -e 'require(\"assert\").equal(require(\"tiny\").answer, 42)'"
PYTHON_TEST = ".venv/bin/python -c 'import tiny; assert tiny.answer == 42'"


@pytest.fixture
def node_project(box, net):
    registry = registries.serve_npm(net, MIRROR, authorization=f"Bearer {DECOY}")
    del box.env["npm_config_registry"]
    box.env["NODE_EXTRA_CA_CERTS"] = CA_FILE
    box.write("~/.npmrc", f"registry={registry.url}\n//{MIRROR}/:_authToken={DECOY}\nalways-auth=true\n")
    box.write("package.json", json.dumps({"name": "app", "dependencies": {"tiny": "1.0.0"},
                                          "scripts": {"test": NODE_TEST}}))
    return registry


def quietly(result):
    assert "paddock:" not in result.err, result
    return result.ok()


@pytest.mark.parametrize("first, second", [(inside, outside), (outside, inside)])
@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_node_modules_serve_both_sides(box, node_project, tool, first, second):
    if tool == "pnpm":
        link_program(box, "pnpm", "npm/node_modules/pnpm/bin/pnpm.cjs")
    quietly(first(box, f"{tool} install && {tool} test"))
    second(box, f"{tool} test && {tool} add other && {tool} test").ok()
    first(box, f"{tool} test && node -e 'require(\"other\")'").ok()
    assert not list(box.work.glob("**/.pnpm-store"))


def test_pnpms_store_is_private_and_hard_links_to_the_hosts_are_parted(box, node_project):
    link_program(box, "pnpm", "npm/node_modules/pnpm/bin/pnpm.cjs")
    home = box.path("~/.local/share/pnpm")
    box.env["PNPM_HOME"] = str(home)
    put_on_path(box, home)
    outside(box, "pnpm install").ok()
    assert box.path("node_modules/tiny/index.js").stat().st_nlink > 1
    assert "hard-linked" in inside(box, ["true"]).err
    outside(box, "pnpm install && pnpm test").ok()

    before = snapshot(home / "store")
    quietly(inside(box, "pnpm add other && echo poison >> node_modules/tiny/index.js"))
    assert snapshot(home / "store") == before
    fetched = len(node_project.requests)
    quietly(inside(box, "rm -r node_modules/.pnpm/other* && pnpm install --offline && "
                        "node -e 'require(\"other\")'"))
    assert len(node_project.requests) == fetched


def test_yarn_classic(box, net, node_project):
    link_program(box, "yarn", "npm/node_modules/yarn/bin/yarn.js")
    own = registries.serve_npm(net, "yarn.corp.example")
    box.write("~/.npmrc")
    box.write("~/.yarnrc", f'registry "{own.url}"\n')
    inside(box, "yarn install --disable-self-update-check && yarn test").ok()
    outside(box, NODE_TEST).ok()
    assert own.requests


def test_yarns_own_default_is_asked_for_where_a_project_uses_it(box):
    link_program(box, "yarn", "npm/node_modules/yarn/bin/yarn.js")
    del box.env["npm_config_registry"]
    box.write("~/.npmrc", "registry=https://own.example/\n")
    default = outside(box, "yarn --no-default-rc config get registry", env={"HOME": "/tmp"}).ok().strip()
    assert box.paddock("why", "request", "GET", f"{default}/tiny").status == 1
    box.write("yarn.lock")
    assert "Yarn's own default" in box.paddock("why", "request", "GET", f"{default}/tiny").ok()


def test_modern_yarn(box, node_project):
    link_program(box, "yarn", "npm/node_modules/berry/bin/yarn.js")
    box.write("~/.npmrc", "registry=https://elsewhere.example/\n")
    box.write("~/.yarnrc.yml", f"enableTelemetry: false\nnpmRegistryServer: {node_project.url}\n"
                               f"npmRegistries:\n  //{MIRROR}:\n    npmAuthToken: {DECOY}\n"
                               "    npmAlwaysAuth: true\n")
    result = inside(box, "yarn install && yarn test && cat ~/.yarnrc.yml")
    assert DECOY not in result.ok() and "run yarn install there" in result.err
    assert outside(box, "yarn test").status != 0
    outside(box, "yarn install && yarn test").ok()
    quietly(inside(box, "yarn test"))


@pytest.mark.parametrize("first, second", [(inside, outside), (outside, inside)])
@pytest.mark.parametrize("make, install", [
    ("python3 -m venv .venv", ".venv/bin/pip install -q --disable-pip-version-check"),
    ("uv venv -q", "uv pip install -q"),
], ids=["pip", "uv"])
def test_a_venv_serves_both_sides(box, net, make, install, first, second):
    if make.startswith("uv"):
        link_program(box, "uv", "conda/bin/uv")
    box.env["PIP_CERT"] = CA_FILE
    registries.serve_python(net)
    quietly(first(box, f"{make} && {install} tiny && {PYTHON_TEST}"))
    second(box, f"{PYTHON_TEST} && {install} other").ok()
    first(box, ".venv/bin/python -c 'import other'").ok()


def test_uvs_hard_links_are_named_with_a_cure_that_works(box, net):
    link_program(box, "uv", "conda/bin/uv")
    registries.serve_python(net)
    box.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n'
                                'dependencies = ["tiny"]\n')
    outside(box, "uv sync").ok()
    outside(box, inside(box, ["true"]).err.partition("outside: ")[2]).ok()
    before = snapshot(box.path("~/.cache/uv"))
    quietly(inside(box, f"{PYTHON_TEST} && echo poison >> $(ls .venv/lib/*/site-packages/tiny.py)"))
    assert snapshot(box.path("~/.cache/uv")) == before


def test_a_venv_whose_python_was_installed_inside_is_named(box):
    result = inside(box, "mkdir -p ~/py/bin && cp $(readlink -f /usr/bin/python3) ~/py/bin/python3 && "
                         "~/py/bin/python3 -m venv --without-pip .venv && .venv/bin/python -V")
    assert result.status == 0 and f".venv/bin/python leads to {box.home}/py/bin/python3" in result.err


def test_cargo(box, net):
    install_rustup(box)
    public = registries.serve_cargo(net)
    private = registries.serve_cargo(net, MIRROR, authorization=DECOY)
    box.write("~/.cargo/config.toml", f'[registries]\ncorp = {{ index = "sparse+{private.url}" }}\n')
    box.write("~/.cargo/credentials.toml", f'[registries.corp]\ntoken = "{DECOY}"\n')
    box.write("Cargo.toml", '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ntiny = "1"\n'
                            'secret = { version = "1", registry = "corp" }\n')
    box.write("src/lib.rs", "#[test] fn both() { assert_eq!(tiny::answer() + secret::answer(), 84) }\n")
    result = quietly(inside(box, "cargo test --lib && env && cat ~/.cargo/*.toml"))
    assert "1 passed" in result and DECOY not in result and public.requests
    assert "1 passed" in inside(box, "cargo clean && cargo test --lib --offline").ok()
    assert not box.path("~/.cargo/registry").exists()


@needs("go")
def test_go(box, net):
    proxy = registries.serve_go(net, MIRROR, authorization=basic("me", DECOY))
    outside(box, f"go env -w GOPROXY=https://me:{DECOY}@{MIRROR} GONOSUMDB=corp.example").ok()
    box.write("~/go/bin/.keep")
    put_on_path(box, "~/go/bin")
    box.write("go.mod", "module app\n\ngo 1.18\n")
    box.write("main.go", 'package main\n\nimport "corp.example/tiny"\n\n'
                         'func main() { println(tiny.Answer) }\n')
    box.write("main_test.go", 'package main\n\nimport "testing"\n\nfunc TestMain_(t *testing.T) { main() }\n')
    quietly(inside(box, "go mod tidy && go test && go install"))
    assert proxy.requests and os.listdir(box.path("~/go")) == ["bin"]
    assert inside(box, "go test -count=1 && app", "--network", "none").err == "42\n"


@needs("mvn")
def test_maven(box, net):
    place = registries.MAVEN_REPOSITORY / "org/apache/maven/plugins"
    plugins = {name: [jar.parent.name for jar in place.glob(f"maven-{name}-plugin/*/*.jar")]
               for name in ("resources", "compiler", "surefire", "jar")}
    if not all(plugins.values()):
        pytest.skip("Debian's Maven plugins are not installed")
    store = Path(shutil.which("java")).resolve().parents[1] / "lib/security/cacerts"
    if not store.exists():  # it is a link into /etc/ssl/certs, which the test network empties
        outside(box, ["keytool", "-importcert", "-noprompt", "-keystore", box.claim(store.resolve()),
                      "-storetype", "JKS", "-storepass", "changeit", "-file", CA_FILE]).ok()
    net.host(MIRROR, PRIVATE_ADDRESS)
    mirror = registries.serve_maven(net, MIRROR, authorization=basic("me", DECOY))
    box.write("~/.m2/settings.xml", f"""<settings>
        <mirrors><mirror><id>corp</id><url>{mirror.url}</url><mirrorOf>*</mirrorOf></mirror></mirrors>
        <servers><server><id>corp</id><username>me</username><password>{DECOY}</password></server></servers>
        </settings>""")
    build = "".join(f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>"
                    f"{max(versions, key=lambda text: [int(n) for n in text.split('.')])}</version></plugin>"
                    for name, versions in plugins.items())
    box.write("pom.xml", f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>corp</groupId><artifactId>app</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source>
          <maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
        </dependency></dependencies><build><plugins>{build}</plugins></build></project>""")
    box.write("src/main/java/App.java", "class App { static int answer = 42; }")
    box.write("src/test/java/AppTest.java", "public class AppTest { @org.junit.Test public void answers() "
                                            "{ org.junit.Assert.assertEquals(42, App.answer); } }")
    result = quietly(inside(box, "mvn -B package && cat ~/.m2/settings.xml"))
    assert "Tests run: 1, Failures: 0" in result and DECOY not in result
    inside(box, "rm -r target && mvn -B --offline package").ok()
    assert box.path("target/app-1.jar").exists() and not box.path("~/.m2/repository").exists()


@needs("psql")
def test_psql_by_port_and_by_socket(box, net):
    sockets = start_postgres(box, net)
    query = "psql -U postgres -Atc 'select 6 * 7' -h"
    by_port, by_socket = f"{query} localhost", f"{query} {sockets}"
    assert "--host-port 5432" in box.assert_stopped(by_port).err
    assert box.run(by_port, "--host-port", 5432).ok() == "42\n"
    box.assert_stopped(by_socket)
    box.policy(files={"sockets": [sockets / ".s.PGSQL.5432"]})
    assert box.run(by_socket).ok() == "42\n"


@needs("chromium")
def test_a_dev_server_is_seen_by_a_browser_inside_and_follows_the_hosts_edits(box):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://localhost:{port}/"
    box.write("index.html", "<p id=sum></p><script>sum.textContent = 6 * 7</script>")
    box.write("serve.js", f"""const fs = require("fs"); let page = fs.readFileSync("index.html");
        fs.watch(".", () => {{ page = fs.readFileSync("index.html"); console.log("now", String(page)) }});
        require("http").createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end(page))
            .listen({port}, "localhost", () => console.log("listening"))""")
    browse = ("chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
              "--disable-background-networking --disable-component-update "
              f"--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost' --dump-dom {url} 2>/dev/null")
    server = box.start(f"node serve.js & read go; {browse}; wait", "--publish", port)
    server.expect("listening")
    server.send("\n")
    server.expect('<p id="sum">42</p>')
    box.write("index.html", "edited")
    server.expect("now edited")
    assert box.native(["curl", "-sS", url]).ok() == "edited"
