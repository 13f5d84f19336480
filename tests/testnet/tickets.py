"""A pytest plug-in with which several test networks share one suite, each taking a test when it is free.

    python3 -m pytest -p testnet.tickets --worker K/N < FILE

All N have the same open FILE, whose offset counts the tests that have been taken after the first N.
"""

import os

TICKETS = os.dup(0)  # before pytest replaces it
LONGEST = ("test_tools_", "test_vm")


def pytest_addoption(parser):
    parser.addoption("--worker", metavar="K/N", required=True, help="this is the Kth of N, from 0")


def pytest_runtestloop(session):
    if session.testsfailed or session.config.option.collectonly:
        return None
    number, workers = map(int, session.config.getoption("--worker").split("/"))
    items = sorted(session.items, key=lambda item: not item.path.name.startswith(LONGEST))
    while number < len(items):
        item, number = items[number], workers + os.lseek(TICKETS, 1, os.SEEK_CUR) - 1
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next(iter(items[number:]), None))
    return True
