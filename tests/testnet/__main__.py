"""The command line of the test network."""

import argparse
import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
CHECKOUT = TESTS.parent
sys.path[0] = str(TESTS)  # so that `python3 tests/testnet` works as well as `python3 -m testnet`

from testnet import launch, layout  # noqa: E402


def environment(additions):
    env = {
        "PATH": layout.PATH, "HOME": str(layout.STATE), "LANG": "C.UTF-8",
        "TERM": os.environ.get("TERM", "dumb"), "PYTHONPATH": str(TESTS), "PYTHONDONTWRITEBYTECODE": "1",
    }
    env.update((name, os.environ[name]) for name in layout.SANITIZER_OPTIONS if name in os.environ)
    for addition in additions:
        name, has_value, value = addition.partition("=")
        if has_value or name in os.environ:
            env[name] = value if has_value else os.environ[name]
    return env


def main():
    parser = argparse.ArgumentParser(prog="testnet", description="Run a command in the test network.")
    parser.add_argument("--bin", type=Path, metavar="DIR",
                        default=os.environ.get("PADDOCK_BIN", CHECKOUT / "build"),
                        help="where paddock's three programs are (default: $PADDOCK_BIN, else build/)")
    parser.add_argument("--share", type=Path, metavar="PATH", action="append", default=[],
                        help="show this path too, read-only, under its real name")
    parser.add_argument("--homes", type=Path, metavar="DIR",
                        help="an empty directory to serve as /home, which is otherwise in memory")
    parser.add_argument("--env", metavar="NAME[=VALUE]", action="append", default=[],
                        help="give COMMAND this variable; what a Box starts does not inherit it")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    args = parser.parse_args()

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        parser.error("name a command, such as: python3 -m pytest")
    programs = [args.bin.absolute() / name for name in layout.PROGRAMS]
    programs += filter(Path.exists, map(args.bin.absolute().joinpath, (layout.VM_PROGRAM, layout.LIBRARY)))
    programs += filter(Path.is_file, args.bin.absolute().glob("bench-*"))
    shared = {CHECKOUT, *(path.resolve() for path in args.share)}
    for path in (*programs, *shared):
        if not path.exists():
            parser.error(f"{path} does not exist")
    if args.homes and (not args.homes.is_dir() or any(args.homes.iterdir())):
        parser.error(f"{args.homes} is not an empty directory")
    cwd = Path.cwd() if Path.cwd().is_relative_to(CHECKOUT) else CHECKOUT
    return launch.run(command, programs, shared, cwd, environment(args.env), args.homes)


sys.exit(main())
