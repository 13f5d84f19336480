"""Builds sdk/node in a box."""

import os
import shutil

import pytest

from checkout import CHECKOUT


def copy_package(target):
    """With its devDependencies, as after `npm install`."""
    if "PADDOCK_NODE_TOOLS" not in os.environ:
        pytest.skip("TypeScript is not installed: run tools/test e2e")
    made = shutil.ignore_patterns("node_modules", "dist", "*.node", "*.tgz")
    shutil.copytree(CHECKOUT / "sdk/node", target, ignore=made)
    (target / "node_modules").symlink_to(os.environ["PADDOCK_NODE_TOOLS"])
    return target
