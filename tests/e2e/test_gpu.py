"""`--gpu`, with /dev/urandom standing in for each node: it can be read, written and sent an ioctl."""

import pytest

from testnet import kernel

RNDGETENTCNT = 0x80045200
MAKES = {
    "nvidia": ["nvidia0", "nvidia1", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"],
    "amd": ["dri/renderD128", "kfd"],
    "wsl": ["dxg"],
}
DISPLAY = ["dri/card0", "nvidia-modeset"]


def plug_in(box, names):
    for name in names:
        node = box.write(f"/dev/{name}")
        kernel.mount("/dev/urandom", node, flags=kernel.MS_BIND)
        box.callback(kernel.unmount, node)


def use(names):
    return ["python3", "-Sc", f"import fcntl, os\nfor name in {names}: "
            f"fcntl.ioctl(os.open('/dev/' + name, os.O_RDWR), {RNDGETENTCNT}, bytes(4))"]


@pytest.mark.parametrize("make", MAKES)
def test_the_nodes_are_there_only_when_asked_for(box, make):
    plug_in(box, MAKES[make] + DISPLAY)
    box.run(use(MAKES[make]), "--gpu").ok()
    box.assert_stopped(use(MAKES[make][:1]))
    box.assert_stopped("test -e /dev/dri/card0 || test -e /dev/nvidia-modeset", "--gpu")


def test_what_the_libraries_read_comes_along(box):
    plug_in(box, MAKES["amd"])
    kernel.mount("tmpfs", "/sys", "tmpfs")
    box.callback(kernel.unmount, "/sys")
    box.write("/sys/devices/pci0/gpu/vendor", "0x1002\n")
    box.write("/sys/devices/pci0/disk/serial", "private\n")
    box.link("/sys/devices/pci0/gpu/drm/renderD128/device", "../..")
    box.link("/sys/dev/char/1:9", "../../devices/pci0/gpu/drm/renderD128")
    box.link("/sys/class/drm/renderD128", "../../devices/pci0/gpu/drm/renderD128")
    box.link("/sys/bus/pci/devices/disk", "../../../devices/pci0/disk")

    read = "cat /sys/dev/char/1:9/device/vendor /sys/class/drm/*/device/vendor && echo $HIP_VISIBLE_DEVICES"
    assert box.run(read, "--gpu", env={"HIP_VISIBLE_DEVICES": "0"}).ok() == "0x1002\n0x1002\n0\n"
    box.assert_stopped(read)
    box.assert_stopped("cat /sys/bus/pci/devices/disk/serial", "--gpu")
    box.assert_stopped("echo > /sys/devices/pci0/gpu/vendor", "--gpu")


def test_no_gpu_is_an_error(box):
    box.run("echo ran", "--gpu").refused("GPU", "driver")
    plug_in(box, ["nvidiactl"])
    box.write("/dev/nvidia0", "not a device")
    box.run("echo ran", "--gpu").refused("GPU", "driver")


def test_a_repository_needs_trust_to_ask_for_it(box):
    plug_in(box, MAKES["wsl"])
    assert box.paddock("why", "write", "/dev/dxg").status == 1
    box.write("paddock.yaml", "version: 1\ndevices: {gpu: true}\n")
    box.run("true").refused("devices.gpu", "paddock policy trust")
    box.paddock("policy", "trust").ok()
    box.run("test -c /dev/dxg").ok()
    box.paddock("why", "write", "/dev/dxg").ok()
