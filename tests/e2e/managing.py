"""Puts a managed policy in place, as root would."""

import contextlib
import os
from pathlib import Path

import pytest

import testnet

FILE = "/etc/paddock/managed.yaml"


def manager(box):
    """Within `with manager(box)(text)`, the text is a managed file. Its first line is the file's second."""
    if not testnet.has_real_root():
        pytest.skip("only root can own a managed policy: start the test network as root")

    @contextlib.contextmanager
    def managed(text, path=FILE):
        path = box.write(path, f"version: 1\n{text}\n")
        for place in (path, path.parent, Path("/etc/paddock")):
            os.chown(place, 0, 0)
        try:
            yield path
        finally:
            path.unlink()
    return managed
