import pytest

from tests.targets.sagemaker.aws import Account


@pytest.fixture
def account(sandbox):
    return Account(sandbox)
