"""Every program and library that the build installs is hardened, judged by the file and not by its flags.

usage: hardening.py BUILD OPTIMISATION COMPILER...
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tap import output_of, report

HARDENED = ["-O2", "-fPIE", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-fstack-protector-strong",
            "-Wl,-z,relro,-z,now,-z,noexecstack"]
# What takes each property away again.
CONTROLS = {
    "position independence": ["-fno-PIE", "-no-pie"],
    "RELRO": ["-Wl,-z,norelro"],
    "immediate binding": ["-Wl,-z,lazy"],
    "a stack that cannot be run": ["-Wl,-z,execstack"],
    "stack protection": ["-fno-stack-protector"],
    "fortification": ["-U_FORTIFY_SOURCE"],
}
CONTROL = """
#include <stdarg.h>
#include <stdio.h>
int say(const char *format, ...)
{
    char text[64];
    va_list ap;
    va_start(ap, format);
    vsnprintf(text, sizeof text, format, ap);
    va_end(ap);
    return puts(text);
}
int main(int argc, char **argv)
{
    char text[64];
    return !fgets(text, 64, stdin) || say(argv[0], argc, text);
}
"""

build, optimisation, compiler = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
objdump = output_of(*compiler, "-print-prog-name=objdump").strip()


def lacking(path):
    elf = output_of("readelf", "--wide", "--file-header", "--program-headers", "--dynamic", "--syms", path)
    is_static = "(NEEDED)" not in elf
    # A static program has the C library's own protected functions, whatever its flags were.
    own = output_of(objdump, "--disassemble=main", path) if is_static else elf
    found = {
        "position independence": re.search(r"Type: +DYN", elf) and "TEXTREL" not in elf,
        "RELRO": "GNU_RELRO" in elf,
        "immediate binding": re.search(r"\(FLAGS\).*BIND_NOW|\(FLAGS_1\).* NOW", elf),
        "a stack that cannot be run": re.search(r"GNU_STACK .* RW  ", elf),
        "stack protection": "__stack_chk_fail" in own,
        "fortification": "__vsnprintf_chk" in elf,
    }
    return [name for name in CONTROLS if not found[name]]


def control(*flags):
    with tempfile.NamedTemporaryFile() as program:
        output_of(*compiler, "-x", "c", "-", "-o", program.name, *HARDENED, *flags, input=CONTROL)
        return lacking(program.name)


def results():
    targets = json.loads((build / "meson-info/intro-targets.json").read_text())
    shipped = [Path(target["filename"][0]) for target in targets
               if target["installed"] and target["type"] in ("executable", "shared library")]
    yield "the programs are found", {"paddock", "paddock-init"} - {path.name for path in shipped}, set()
    excused = {"fortification"} if optimisation == "0" else set()  # only optimised code can be
    for path in shipped:
        yield path.name, set(lacking(path)) - excused, set()

    yield "a hardened control passes", control("-pie"), []
    for name, flags in CONTROLS.items():
        yield f"a control without {name} is found out", control("-pie", *flags), [name]
    if any(path.name == "paddock-vm" for path in shipped):
        yield ("so is a static one", control("-static-pie", "-fno-stack-protector", "-U_FORTIFY_SOURCE"),
               ["stack protection", "fortification"])


report(results())
