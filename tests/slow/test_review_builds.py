"""Real tools that rename directories which were there before the review began."""

import json

from managers import inside, install_rustup, needs, outside


def package(box, directory, version):
    box.write(f"{directory}/package.json", json.dumps({"name": "tiny", "version": version}))
    box.write(f"{directory}/index.js", f"console.log('{version}')\n")
    outside(box, "npm pack --pack-destination ..", cwd=directory).ok()


@needs("npm")
def test_npm_replaces_an_installed_package(box):
    package(box, "one", "1.0.0")
    package(box, "two", "2.0.0")
    box.write("package.json", "{}")
    install, version = "npm install --offline --no-audit ./tiny-{}.0.0.tgz >&2", "node -e 'require(\"tiny\")'"
    outside(box, install.format(1)).ok()
    assert inside(box, f"{install.format(2)} && {version}", "--review").ok() == "2.0.0\n"
    assert outside(box, version).ok() == "1.0.0\n"
    box.paddock("apply", "--yes").ok()
    assert outside(box, f"{version}; ls -A node_modules").ok() == "2.0.0\n.package-lock.json\ntiny\n"


def test_cargo_builds_on_the_hosts_target(box):
    install_rustup(box)
    box.write("Cargo.toml", '[package]\nname = "app"\nedition = "2021"\n')
    box.write("src/main.rs", 'fn main() { println!("one") }\n')
    run = "cargo run -q --offline"
    assert outside(box, run).ok() == "one\n"
    result = inside(box, f"sed -i s/one/two/ src/main.rs && {run}", "--review")
    assert result.ok() == "two\n" and "warning" not in result.err
    assert outside(box, "target/debug/app").ok() == "one\n"
    box.paddock("apply", "--yes").ok()
    assert outside(box, run).ok() == "two\n"
