import pytest

from rigging import TOOLS, Rig
from scenes import SCENES


@pytest.fixture(autouse=True)
def tools():
    if not (TOOLS / "tracer").exists():
        pytest.skip("the tools, which are for x86-64, are not built: run tools/test faults")


@pytest.fixture
def rig():
    with Rig() as made:
        yield made


@pytest.fixture(params=SCENES)
def scene_kind(request):
    return SCENES[request.param]


@pytest.fixture
def scene(scene_kind, box, net):
    return scene_kind(box, net)
