"""Package registries for the test network. Each has version 1.0.0 of the packages that are asked for.

Every package offers `answer`, which is 42. With `authorization`, a registry wants that header.
"""

import base64
import hashlib
import io
import json
import tarfile
import urllib.parse
import zipfile
from pathlib import Path

JSON = {"Content-Type": "application/json"}
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
NOT_FOUND = 404, {}, ""


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def tarball(top, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return out.getvalue()[:4] + bytes(4) + out.getvalue()[8:]  # no time, so that checksums hold


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return out.getvalue()


def _serve(net, host, authorization, respond):
    def check(request):
        if authorization and request.headers["Authorization"] != authorization:
            return 401, {**JSON, "WWW-Authenticate": 'Basic realm="registry"'}, "{}"
        return respond(request, urllib.parse.unquote(request.path))
    return net.serve_https(host, check)


def serve_npm(net, host, base="/", authorization=None):
    """It also takes any upload, and has no advisories."""
    def respond(request, path):
        name, _, file = path.removeprefix(base).partition("/-/")
        version = {"name": name, "version": "1.0.0"}
        if request.method != "GET":
            return 200, JSON, "{}"
        archive = tarball("package", {"package.json": json.dumps(version),
                                      "index.js": "exports.answer = 42\n"})
        if file:
            return archive
        version["dist"] = {"tarball": f"https://{host}{base}{name}/-/a.tgz",
                           "shasum": hashlib.sha1(archive).hexdigest()}
        return 200, JSON, json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"},
                                      "versions": {"1.0.0": version}})
    return _serve(net, host, authorization, respond)


def serve_python(net, host="pypi.org", authorization=None):
    def respond(request, path):
        name = path.split("/")[2].partition("-")[0]
        if path.startswith("/simple/"):
            return 200, {"Content-Type": "text/html"}, f'<a href="/get/{name}-1.0.0-py3-none-any.whl">it</a>'
        info = f"{name}-1.0.0.dist-info"
        files = {f"{name}.py": "answer = 42\n",
                 f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
                 f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
        record = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
        return zipped({**files, f"{info}/RECORD": record})
    return _serve(net, host, authorization, respond)


def serve_cargo(net, host="index.crates.io", authorization=None):
    """A sparse index."""
    def crate(name):
        return tarball(f"{name}-1.0.0", {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n',
                                         "src/lib.rs": "pub fn answer() -> u32 { 42 }\n"})

    def respond(request, path):
        name = path.rpartition("/")[2]
        if name == "config.json":
            return json.dumps({"dl": f"https://{host}/crates/{{crate}}",
                               "auth-required": bool(authorization)})
        if path.startswith("/crates/"):
            return crate(name)
        return json.dumps({"name": name, "vers": "1.0.0", "deps": [], "features": {},
                           "cksum": hashlib.sha256(crate(name)).hexdigest()})
    return _serve(net, host, authorization, respond)


def serve_go(net, host="proxy.golang.org", authorization=None):
    def respond(request, path):
        module, _, file = path[1:].partition("/@v/")
        manifest = f"module {module}\n"
        source = f"package {module.rpartition('/')[2]}\n\nconst Answer = 42\n"
        return {
            "list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": manifest,
            "v1.0.0.zip": zipped({f"{module}@v1.0.0/go.mod": manifest, f"{module}@v1.0.0/a.go": source}),
        }.get(file, NOT_FOUND) if "/" in module else NOT_FOUND
    return _serve(net, host, authorization, respond)


def serve_maven(net, host, authorization=None):
    """It has what Debian's packages have put in MAVEN_REPOSITORY."""
    def respond(request, path):
        file = MAVEN_REPOSITORY / path[1:].removesuffix(".sha1")
        if not file.is_file():
            return NOT_FOUND
        return hashlib.sha1(file.read_bytes()).hexdigest() if path.endswith(".sha1") else file.read_bytes()
    return _serve(net, host, authorization, respond)
