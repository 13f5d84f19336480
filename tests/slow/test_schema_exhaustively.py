"""Every value of a policy with every key is bent into every shape. The schema and the loader must agree."""

from schemas import bends, disagreements


def test_the_schema_and_the_loader_agree_on_every_shape(box):
    assert "\n".join(disagreements(box, bends())) == ""
