import pytest

from tests.rollout.observer import ObservedSandbox
from tests.support.engine import InProcessStack


@pytest.fixture
def sandbox():
    """Its observer holds nothing against a test that tells it of no intent."""
    with ObservedSandbox() as running:
        yield running


@pytest.fixture
def in_process_stack(sandbox, tmp_path):
    """An empty project under the stand-in for Pulumi's engine, whose cloud is `sandbox`."""
    return InProcessStack(tmp_path / "in-process", sandbox)
