import os

import pytest
from hypothesis import settings

from pulumi_accelerators.sandbox import Sandbox

pytest.register_assert_rewrite("tests.support")

from tests.support.programs import CURRENT_PULUMI, ROOT, current_pulumi  # noqa: E402
from tests.support.stack import Stack  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Until the current CLI has been built, the search goes on to the one that is installed.
Stack.cli_folder = CURRENT_PULUMI
Stack.pip_folder = ROOT / "tests/support/instant_pip"


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a server, so one more worker than cores keeps them all busy."""
    return (yield) + 1


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_clis"):
        metafunc.parametrize("cli", ["installed", "current"], indirect=True)


@pytest.fixture(autouse=True)
def cli(request, monkeypatch):
    if hasattr(request, "param"):
        monkeypatch.setattr(Stack, "cli_folder", current_pulumi() if request.param == "current" else None)


@pytest.fixture(autouse=True, scope="session")
def no_real_credentials():
    """Should a test ever build a client without the sandbox, its SDK finds dummies and looks no further."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "RUNPOD_", "PULUMI_", "ACCELERATORS_SANDBOX")):
                patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"):
            patch.setenv(name, os.devnull)
        yield


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def stack(sandbox, tmp_path):
    """An empty project under the real CLI, whose cloud is `sandbox`."""
    return Stack(tmp_path / "project", sandbox)
