"""A guest under emulation: its start and QEMU's memory against a bare boot, and a build against native."""

import functools
import os
import shutil
import subprocess
import time
from pathlib import Path

from compare import Comparison, interleave
from testnet import Box, Process, tier

READY = "the command runs"
BARE_OPTIONS = ("-nodefaults -no-user-config -no-reboot -display none -machine q35 -accel tcg "
                "-cpu max,la57=off -m 1G -serial stdio").split()
BUILD = "start=$(date +%s%N); cc -O2 -o program program.c; echo $((($(date +%s%N) - start) / 1000000))"


def qemu_mib() -> float:
    for process in Path("/proc").glob("[0-9]*"):
        if (process / "comm").read_text().startswith("qemu-system"):
            return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    raise RuntimeError("QEMU is not running")


def make_bare_initramfs(box: Box) -> Path:
    init: Path = box.write("~/bare/init", f"#!/busybox sh\necho {READY}\nread x\n", mode=0o755)
    shutil.copy(str(shutil.which("busybox")), init.parent)
    subprocess.run("find . | busybox cpio -o -H newc > ../initramfs 2> /dev/null", shell=True,
                   cwd=init.parent, check=True)
    return init.parent.with_name("initramfs")


def time_builds(box: Box, flags: tuple[str, ...], rounds: int) -> list[float]:
    """The first only warms the guest's caches."""
    out = box.run("; ".join([BUILD] * (1 + rounds)), *flags, timeout=10 * tier.BOOT_LIMIT).ok()
    return [float(each) for each in out.split()[1:]]


def measure(box: Box, rounds: int) -> list[Comparison]:
    flags = tier.prepare(box)
    bare = ["qemu-system-x86_64", *BARE_OPTIONS, "-initrd", make_bare_initramfs(box),
            "-append", "console=ttyS0 quiet panic=-1", "-kernel"]
    commands = {
        "paddock": box.sandboxed(f"echo {READY}; read x", *flags),
        "bare": [*bare, tier.kernel()],
        "unpacked": [*bare, next(box.state.glob("vm.1/*/kernel.elf"))],
    }
    memory: dict[str, list[float]] = {name: [] for name in commands}

    def boot(name: str) -> float:
        start = time.perf_counter()
        process: Process = box.start_native(commands[name])
        process.expect(READY, tier.BOOT_LIMIT)
        seconds = time.perf_counter() - start
        memory[name].append(qemu_mib())
        process.finish(b"\n", tier.BOOT_LIMIT)
        return seconds

    times = interleave({name: functools.partial(boot, name) for name in commands}, rounds)
    box.write("program.c", '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n')
    native = [float(box.native(BUILD).ok()) for _ in range(rounds)]
    builds = {"9p": time_builds(box, flags, rounds)}
    if not tier.missing("virtiofs"):
        tier.install_virtiofsd(box)
        builds["virtiofs"] = time_builds(box, tier.prepare(box, "virtiofs"), rounds)
    return [
        Comparison("`--vm`, emulated: time to the command, against a bare boot", "s",
                   times["paddock"], times["bare"], at_most=1.25),
        Comparison("`--vm`, emulated: the same, if the bare boot has the unpacked kernel too", "s",
                   times["paddock"], times["unpacked"], at_most=1.25),
        Comparison("`--vm`, emulated: QEMU's memory, against a bare boot", "MiB",
                   memory["paddock"], memory["bare"], at_most=1.25),
        *(Comparison(f"`--vm`, emulated: compiling one C file by {files}, against native", "ms", each, native)
          for files, each in builds.items()),
    ]
