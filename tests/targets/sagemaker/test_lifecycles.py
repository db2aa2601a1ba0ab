import pytest

from pulumi_accelerators.provider.values import secret
from tests.support.lifecycle_suite import PLANTED, Case, LifecycleSuite
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE

pytestmark = pytest.mark.slow

QUARTERS = ["1g.24gb"] * 4
MIXED = ["1g.24gb", "1g.24gb", "2g.48gb"]
SECRET_TAG = {"tags": {"team": secret(PLANTED)}}


def operations(noun):
    return {"create": f"Create{noun}", "delete": f"Delete{noun}"}


class TestModel(LifecycleSuite):
    @pytest.fixture
    def case(self):
        return Case(
            token="accelerators:sagemaker:Model",
            inputs={"image": IMAGE, "roleArn": ROLE, "modelData": "s3://models/chat/", "tags": {"a": "1"}},
            in_place={"tags": {"a": "2"}},
            replacing={"image": NEW_IMAGE},
            operations=operations("Model"),
            with_secret={"env": {"TOKEN": secret(PLANTED)}},
            takes_time=False,
        )


class TestEndpointConfig(LifecycleSuite):
    @pytest.fixture
    def case(self):
        vpc = {"subnets": ["subnet-b", "subnet-a"], "securityGroups": ["sg-1"]}
        hardware = {"instanceType": "ml.g7e.2xlarge", "layout": MIXED[::-1]}
        return Case(
            token="accelerators:sagemaker:EndpointConfig",
            inputs=hardware | {"roleArn": ROLE, "vpc": vpc, "kmsKey": "alias/models", "tags": {"a": "1"}},
            in_place={"tags": {"a": "2"}},
            replacing={"layout": QUARTERS},
            operations=operations("EndpointConfig"),
            with_secret=SECRET_TAG,
            takes_time=False,
        )


class TestEndpoint(LifecycleSuite):
    @pytest.fixture
    def case(self, account):
        account.add_config("mixed", MIXED)
        account.add_config("quarters", QUARTERS)
        return Case(
            token="accelerators:sagemaker:Endpoint",
            inputs={"config": "mixed", "layout": MIXED},
            in_place={"instances": 2},
            # With another count than its config's, the new endpoint would get a config of its own.
            replacing={"config": "quarters", "layout": QUARTERS, "instances": 1},
            operations=operations("Endpoint"),
            with_secret=SECRET_TAG,
        )


class TestInferenceComponent(LifecycleSuite):
    @pytest.fixture
    def case(self, account):
        account.add_endpoint("live", MIXED, count=4)
        return Case(
            token="accelerators:sagemaker:InferenceComponent",
            inputs={"endpoint": "live", "partition": "1g.24gb", "image": IMAGE, "copies": 2, "cpus": 1},
            in_place={"image": NEW_IMAGE},
            replacing={"partition": "2g.48gb"},
            operations=operations("InferenceComponent"),
            with_secret={"env": {"TOKEN": secret(PLANTED)}},
        )
