"""`paddock vm setup` with no kernel named: the running one, or the distribution's by the real apt."""

import hashlib
import os
import re
from pathlib import Path

import pytest

from networking import needs
from testnet import kernel, snapshot, tier

RUNNING = os.uname().release
FILES = ("kernel", "kernel.elf", "modules.cpio")


@pytest.fixture
def release(vm):
    return tier.kernel().name.removeprefix("vmlinuz-")


def image(box, name):
    return {file: hashlib.sha256((box.state / "vm.1" / name / file).read_bytes()).digest() for file in FILES}


def assert_same_image(box):
    """As the one that the fixture `vm` has made, from the plain modules of a kernel that it names."""
    [named] = {entry.name for entry in (box.state / "vm.1").iterdir()} - {"default"}
    assert image(box, "default") == image(box, named)


def copy_modules(box, release, target, compress=None):
    """Those that every guest needs."""
    source = next(tier.kernel().parents[1].glob(f"**/lib/modules/{release}"))
    names = re.findall(rb"\0name=(\w+)\0", next(box.state.glob("vm.1/*/modules.cpio")).read_bytes())
    box.write(target / release / "modules.builtin", (source / "modules.builtin").read_bytes())
    for module in source.glob("kernel/**/*.ko"):
        if module.stem.replace("-", "_").encode() in names:
            copy = box.write(target / release / module.relative_to(source), module.read_bytes())
            if compress:
                box.native([*compress, copy]).ok()


def install(box, release, compress=None):
    """Returns the directory that shows as /usr/lib/modules."""
    modules = box.path("~/added/modules")
    copy_modules(box, release, modules, compress)
    kernel.mount("overlay", "/usr/lib", "overlay", options=f"lowerdir={modules.parent}:/usr/lib")
    box.callback(kernel.unmount, "/usr/lib")
    return modules


@pytest.mark.parametrize("compress", [None, ["xz", "-1"], ["gzip"],
                                      pytest.param(["zstd", "-q", "--rm"], marks=needs("zstd"))], ids=str)
def test_the_running_kernel_is_taken(box, release, compress):
    box.write(f"/boot/vmlinuz-{RUNNING}", tier.kernel().read_bytes())
    install(box, release, compress)
    before = snapshot(Path("/boot"))
    result = box.paddock("vm", "setup")
    assert f"Linux {release}." in result.ok() and result.err == ""
    assert_same_image(box)
    assert snapshot(Path("/boot")) == before


def test_the_running_kernel_may_be_kept_with_its_modules(box, release):
    box.write(f"~/added/modules/{release}/vmlinuz", tier.kernel().read_bytes())
    box.link(f"~/added/modules/{RUNNING}", release)
    install(box, release)
    box.paddock("vm", "setup").ok()
    assert_same_image(box)


def test_a_damaged_module_is_named_and_the_old_image_stays(box, release):
    box.policy(vm={"kernel": box.write("~/own/boot/vmlinuz", tier.kernel().read_bytes())})
    copy_modules(box, release, box.path("~/own/lib/modules"), ["gzip"])
    box.paddock("vm", "setup").ok()
    before = snapshot(box.state / "vm.1")
    module = next(box.home.glob("own/**/9p.ko.gz"))
    module.write_bytes(module.read_bytes()[:-100])
    box.paddock("vm", "setup").refused("cannot unpack", module.name)
    module.unlink()
    box.paddock("vm", "setup").refused("lacks the driver 9p")
    assert snapshot(box.state / "vm.1") == before


def serve_packages(box, net, packages):
    """`packages` maps each name to what it depends on. Its files are in ~/packages/NAME."""
    files, index = {}, ""
    for name, depends in packages.items():
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: a@example.com\n"
        control += f"Depends: {depends}\n" * bool(depends) + "Description: a kernel\n"
        box.write(f"~/packages/{name}/DEBIAN/control", control)
        box.write(f"~/packages/{name}/DEBIAN/preinst", "#!/bin/sh\ntouch ~/installed\n", mode=0o755)
        box.native(["dpkg-deb", "-Znone", "--root-owner-group", "--build", name], cwd="~/packages").ok()
        data = files[f"{name}.deb"] = box.path(f"~/packages/{name}.deb").read_bytes()
        index += (f"{control}Filename: {name}.deb\nSize: {len(data)}\n"
                  f"SHA256: {hashlib.sha256(data).hexdigest()}\n\n")
    files["Packages"] = index
    net.serve_http("packages.example", lambda request: files.get(Path(request.path).name, (404, {}, "")))
    box.write("/etc/apt/sources.list", "deb [trusted=yes] http://packages.example/ ./\n")
    box.write("/var/lib/dpkg/status")
    for directory in ("/var/lib/apt/lists/partial", "/var/cache/apt/archives/partial", "/etc/apt/apt.conf.d"):
        box.claim(directory).mkdir()
    return files


def pack_kernel(box, release, image_package, modules_package):
    box.write(f"~/packages/{image_package}/boot/vmlinuz-{release}", tier.kernel().read_bytes())
    copy_modules(box, release, box.path(f"~/packages/{modules_package}/usr/lib/modules"), ["xz", "-1"])


@needs("apt-get")
def test_apt_fetches_a_kernel_that_boots(box, net, release):
    package = f"linux-image-{release}"
    pack_kernel(box, release, package, package)
    files = serve_packages(box, net, {"linux-image-amd64": f"{package} (= 1)", package: "kmod, linux-base"})
    box.write(f"/boot/vmlinuz-{RUNNING}", mode=0)
    assert "apt-get update" in box.paddock("vm", "setup").err

    box.native("apt-get update").ok()
    whole, files[f"{package}.deb"] = files[f"{package}.deb"], files[f"{package}.deb"][:-1] + b"?"
    tampered = box.paddock("vm", "setup")
    assert tampered.status == 125 and "Hash Sum mismatch" in tampered.err
    assert not (box.state / "vm.1/default").exists()

    files[f"{package}.deb"] = whole
    result = box.paddock("vm", "setup", env={"LANGUAGE": "de", "LANG": "C.utf8"})
    assert f"Linux {release}." in result.ok() and "Permission denied" in result.err and package in result.err
    assert_same_image(box)
    assert not box.path("~/installed").exists() and not (box.state / "vm.1/package").exists()

    box.policy(vm={"accel": "tcg", "memory": "1G"})
    assert box.run(["uname", "-r"], "--vm", timeout=tier.BOOT_LIMIT).ok() == f"{release}\n"


@needs("apt-get")
def test_the_modules_may_have_a_package_of_their_own(box, net, release):
    package, modules = f"linux-image-{release}", f"linux-modules-{release}"
    pack_kernel(box, release, package, modules)
    serve_packages(box, net, {"linux-image-virtual": package, package: f"kmod, {modules}", modules: ""})
    box.native("apt-get update").ok()
    box.paddock("vm", "setup").ok()
    assert_same_image(box)
