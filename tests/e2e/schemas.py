"""The JSON Schema beside the loader: a policy with every key, and ways to bend each of its values."""

import copy
import json
import pathlib

import jsonschema
import yaml

EVERY_KEY = yaml.safe_load(pathlib.Path(__file__).with_name("every_key.yaml").read_text())
GONE = object()
SHAPES = [GONE, None, [], [[]], [None], {}, {"unknown": {"unknown": [[]]}}]

# Refusals that depend on what stands elsewhere in the policy, which is more than a shape.
BETWEEN_KEYS = ["which the policy lacks", "first: write", "a login is kept", "name one kind of event"]


def validator(box, *flags):
    schema = json.loads(box.paddock("policy", "schema", *flags).ok())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def places(value, path=()):
    """(path, value) for all that lies beneath the value."""
    if not isinstance(value, (dict, list)):
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key), child
        yield from places(child, (*path, key))


def bent(path, value):
    """EVERY_KEY, less the sections that do not matter, with another value at the path."""
    policy = holder = {key: copy.deepcopy(EVERY_KEY[key]) for key in ("version", "checks", path[0])}
    for key in path[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return policy


def bends():
    for path, value in places(EVERY_KEY):
        others = [{**value, "unknown": [[]]}] if isinstance(value, dict) else []
        others += ["maybe"] if isinstance(value, bool) else value[:1] if isinstance(value, list) else []
        yield from ((path, shape) for shape in SHAPES + others)


def disagreements(box, trials):
    check, found = validator(box), []
    for path, shape in trials:
        policy = bent(path, shape)
        loader = box.paddock("policy", "check", box.write("~/bent.yaml", json.dumps(policy)))
        valid = check.is_valid(policy)
        if valid == (loader.status == 0) or (valid and any(text in loader.err for text in BETWEEN_KEYS)):
            continue
        # The rules within git.hosts are only read once a repository fills their blanks.
        if valid or path[:2] != ("git", "hosts") or not {"allow", "default_branch", "only"} & set(path):
            found.append(f"{path} = {'nothing' if shape is GONE else shape}: {loader.err or 'loads'}")
    return found
