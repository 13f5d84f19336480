"""A script under a real agent's name, so that the shipped profile is what is tested."""

ASK = 'curl -sS -d x -H "x-api-key: $ANTHROPIC_API_KEY"'


def install(box, script, name="claude"):
    if str(box.home / "bin") not in box.env["PATH"]:
        box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    return box.write(f"~/bin/{name}", f"#!/bin/sh\n{script}\n", mode=0o755)


def agent(box, script, *flags, name="claude", **options):
    """Runs `paddock NAME`, and the agent is the script."""
    install(box, script, name)
    return box.paddock(*flags, name, **options)
