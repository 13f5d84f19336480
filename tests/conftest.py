"""The fixtures of the end-to-end tests; the testnet package describes them."""

import os
import zlib

import pytest

import testnet
from testnet import tier


def sanitizable(item):
    """The tests of the tools build a paddock of their own or time one, and a guest's is never sanitized.
    Node cannot load a sanitized library."""
    return not item.path.name.startswith(("test_sdk_", "test_tools_", "test_vm"))


def in_sanitized_half(item):
    """By name, so that a test stays in its half when others come and go."""
    return sanitizable(item) and zlib.crc32(item.nodeid.encode()) % 2 == 0


PARTS = {
    "all": lambda item: True,
    "sanitizable": sanitizable,
    "sanitized-half": in_sanitized_half,
    "plain-half": lambda item: not in_sanitized_half(item),
}


def pytest_addoption(parser):
    parser.addoption("--part", choices=PARTS, default="all", help="run only that part of the tests")
    parser.addoption("--share-of", metavar="K/N", default="0/1",
                     help="run only every Nth test, from the Kth")
    parser.addoption("--tier", choices=["process", "vm"], default="process",
                     help="where Box.run and Box.start put their command")
    parser.addoption("--vm-files", choices=["9p", "virtiofs"], default="9p", help="how files reach a guest")


def pytest_collection_modifyitems(config, items):
    first, step = map(int, config.getoption("--share-of").split("/"))
    items[:] = list(filter(PARTS[config.getoption("--part")], items))[first::step]


def pytest_sessionstart(session):
    if not testnet.inside():
        raise pytest.UsageError("run these in the test network: python3 tests/testnet python3 -m pytest")


def guest_flags(box, config):
    files = config.getoption("--vm-files")
    if tier.missing(files):
        pytest.skip(tier.missing(files))
    if files == "virtiofs":
        tier.install_virtiofsd(box)
    return tier.prepare(box, files)


@pytest.fixture
def box(request, monkeypatch):
    with testnet.Box() as made:
        if request.config.getoption("--tier") == "vm":
            monkeypatch.setattr(testnet.Box, "tier_flags", guest_flags(made, request.config))
        yield made


@pytest.fixture
def vm(box, request):
    """The flags that put a run in a guest."""
    return guest_flags(box, request.config)


@pytest.fixture
def root_box():
    if not testnet.has_real_root():
        pytest.skip("needs real root: start the test network as root")
    with testnet.Box(root=True) as made:
        yield made


@pytest.fixture
def net():
    with testnet.Network() as made:
        yield made


@pytest.fixture
def peers():
    """The node_modules that holds the clients and servers of tools/lib/peers.sh."""
    if "PADDOCK_PEERS" not in os.environ:
        pytest.skip("the npm packages are not installed: run tools/test e2e")
    return os.environ["PADDOCK_PEERS"]


@pytest.fixture(params=["native", "sandboxed"])
def either(request):
    """Turns a command into a command line. The test runs twice, and a sandbox must make no difference."""
    return testnet.as_argv if request.param == "native" else testnet.Box.sandboxed
