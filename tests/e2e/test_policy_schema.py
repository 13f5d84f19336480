"""`paddock policy schema`, put to a real validator. tests/slow bends every value; this bends a sample."""

import json
import pathlib
import random
import re

import yaml

from schemas import EVERY_KEY, bends, disagreements, places, validator

TOP = pathlib.Path(__file__).parents[2]


def keys_of(schema):
    """(name, its schema) for every key that the schema knows."""
    return [(path[-1], value) for path, value in places(schema) if path[-2:-1] == ("properties",)]


def test_the_shipped_policies_are_valid(box):
    check = validator(box)
    for path in [*TOP.glob("profiles/*.yaml"), TOP / "src/policy/balanced.yaml"]:
        check.validate(yaml.safe_load(path.read_text()))
    check.validate(yaml.safe_load(box.path(box.paddock("policy", "init").ok().strip()).read_text()))
    check.validate(yaml.safe_load(box.paddock("policy", "show", "--profile", "github").ok()))


def test_the_manuals_examples_are_valid(box):
    check, seen = validator(box), 0
    for page in [TOP / "README.md", *TOP.glob("docs/**/*.md")]:
        for text in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S):
            example = yaml.safe_load(text)
            if text.startswith("# /etc/paddock/managed"):
                box.paddock("policy", "check", "--managed", box.write("~/managed.yaml", text)).ok()
                validator(box, "--managed").validate(example)
            elif isinstance(example, dict) and example.keys() & check.schema["properties"].keys():
                assert not [error.message for error in check.iter_errors({"version": 1, **example})], page
                seen += 1
    assert seen > 20


def test_every_key_is_described_and_known_to_the_loader(box):
    check = validator(box)
    keys = keys_of(check.schema)
    assert [name for name, key in keys if "description" not in key and "$ref" not in key] == []
    assert {name for name, _ in keys} - {path[-1] for path, _ in places(EVERY_KEY)} == set()
    check.validate(EVERY_KEY)
    box.paddock("policy", "check", box.write("~/all.yaml", json.dumps(EVERY_KEY))).ok()


def test_choices_are_offered(box):
    check = validator(box)
    assert dict(keys_of(check.schema))["preset"]["enum"] == ["none", "locked", "balanced", "open"]
    for wrong in [{"version": 2}, {"network": {"preset": "lokced"}}, {"network": {"publish": [70000]}}]:
        assert not check.is_valid({"version": 1, **wrong})


def test_the_schema_and_the_loader_agree_on_shapes(box):
    assert disagreements(box, random.Random(1).sample(list(bends()), 20)) == []
