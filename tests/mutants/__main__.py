"""Tries each mutant, and prints the results as TAP."""

import argparse
import re
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from mutants import names  # noqa: E402
from mutants.scratch import Broken, Scratch  # noqa: E402
from mutants.table import MUTANTS  # noqa: E402

VITALS = "mutants/vitals::a_command_runs_and_reaches_an_inspected_host"
# What a failed test prints when the cause is not the missing guard.
NO_PROOF = re.compile(r"(?m)^E .*still running after|^E +status: (125|-\d+)$")


def tests_of(mutant):
    tests = list(map(names.find, mutant.tests))
    return tests if all(test.is_unit for test in tests) else [names.find(VITALS), *tests]


def passed(results):
    return {outcome for outcome, _ in results} == {"PASSED"}


def kill(scratch, mutant, control):
    """Returns why each test failed, or raises Broken."""
    tests, vitals, reasons = tests_of(mutant), names.find(VITALS), []
    for test in tests:
        if not passed(control[test]):
            raise Broken(f"{test} fails without the edit; see {scratch.log_of('control')}")
    with scratch.edited(mutant.edits):
        scratch.build(tests)
        found = scratch.test(mutant.name, tests)

    see = f"see {scratch.log_of(mutant.name)}"
    if vitals in found and not passed(found.pop(vitals)):
        raise Broken(f"paddock no longer works at all; {see}")
    if NO_PROOF.search(scratch.log_of(mutant.name).read_text()):
        raise Broken(f"paddock hung, crashed or refused to start; {see}")
    for test, results in found.items():
        failures = [why for outcome, why in results if outcome == "FAILED"]
        if not failures:
            raise Broken(f"{test} {'still passes' if passed(results) else 'gave no verdict'}; {see}")
        reasons.append(f"{test.name}: {failures[0][:200] or 'failed'}")
    return reasons


def main():
    parser = argparse.ArgumentParser(prog="mutants", description="Switch off each layer and guard in turn.")
    parser.add_argument("scratch", type=Path, help="a directory for the copy, its build and the logs")
    parser.add_argument("words", nargs="*", help="only the rows whose names hold one of these")
    for option in ("--share", "--env"):
        parser.add_argument(option, action="append", default=[], help="for the test network")
    args = parser.parse_args()
    chosen = [mutant for mutant in MUTANTS
              if not args.words or any(word.lower() in mutant.name.lower() for word in args.words)]
    if not chosen:
        parser.error("no row has such a name; see tests/mutants/table.py")

    scratch = Scratch(args.scratch.resolve(), [*(f"--share={path}" for path in args.share),
                                               *(f"--env={pair}" for pair in args.env)])
    every_test = list(dict.fromkeys(test for mutant in chosen for test in tests_of(mutant)))
    scratch.build([names.find(VITALS), *every_test])
    control = scratch.test("control", every_test)

    status = 0
    print(f"1..{len(chosen)}", flush=True)
    for number, mutant in enumerate(chosen, 1):
        line, notes = f"ok {number} - {mutant.name}", []
        try:
            if all(control[test] for test in tests_of(mutant)):
                notes = kill(scratch, mutant, control)
            else:
                line += f" # SKIP its test does not run here; see {scratch.log_of('control')}"
        except (Broken, LookupError) as error:
            line, notes, status = f"not {line}", str(error).splitlines(), 1
        print(line, *notes, sep="\n#     ", flush=True)
    return status


try:
    sys.exit(main())
except (Broken, LookupError) as error:
    sys.exit(f"mutants: {error}")
