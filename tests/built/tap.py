"""Reports results as cmocka does, so that tools/test counts them alike."""

import subprocess
import sys


def output_of(*command, input=""):
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(results):
    """Takes (name, got, wanted), and exits."""
    failed = False
    for number, (name, got, wanted) in enumerate(results, 1):
        failed |= got != wanted
        print(f"ok {number} - {name}" if got == wanted else f"not ok {number} - {name}: {got}, not {wanted}")
    sys.exit(failed)
