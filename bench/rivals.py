"""Other sandboxes, where `bench/run --install-rivals` has installed them. Each may write the workspace."""

import json
import os
from pathlib import Path

from compare import Comparison
from testnet import Box

MODULES = Path(os.environ.get("PADDOCK_RIVALS", "/nonexistent"))
PACKAGES = {"srt": "@anthropic-ai/sandbox-runtime", "Codex": "@openai/codex"}


def versions() -> list[str]:
    return [f"{name} {json.loads((MODULES / package / 'package.json').read_text())['version']}"
            for name, package in PACKAGES.items() if MODULES.is_dir()]


def commands(box: Box, argv: list[str], host: str = "example.com") -> dict[str, list[str]]:
    """srt may reach `host`, and Codex has no network. Codex is spared its npm wrapper."""
    if not MODULES.is_dir():
        return {}
    box.write("~/.srt-settings.json", json.dumps({
        "network": {"allowedDomains": [host], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    codex = next(MODULES.glob("@openai/codex-linux-*/vendor/*/bin/codex"))
    return {"srt": [str(MODULES / ".bin/srt"), "--", *argv],
            "Codex": [str(codex), "sandbox", "-c", 'sandbox_mode="workspace-write"', "--", *argv]}


def comparisons(unit: str, samples: dict[str, list[float]], baseline: str) -> list[Comparison]:
    return [Comparison(f"the same for {name}", unit, samples[name], samples[baseline])
            for name in PACKAGES if name in samples]
