"""What is particular to SageMaker, among it each failure that users of other tools have reported."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.sagemaker import (
    BUSY,
    CRASH,
    DROPS_LAYOUT,
    NEW_ROLE,
    NO_CAPACITY,
    QUOTA,
    QUOTES,
    ROLLBACK,
    STALE,
)
from tests.support.driver import Driver
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE, Account, client

pytestmark = pytest.mark.slow

THEIR_ORDER = ["2g.48gb", "1g.24gb", "1g.24gb"]
LAYOUT = sorted(THEIR_ORDER)
SLOTS = {"1g.24gb": 2, "2g.48gb": 1}
CONFIG = {"instanceType": "ml.g7e.2xlarge", "layout": LAYOUT, "roleArn": ROLE}
COMPONENT = {"endpoint": "live", "partition": "1g.24gb", "image": IMAGE, "copies": 2, "slots": SLOTS}
RESIZE, RECOUNT = "UpdateEndpointWeightsAndCapacities", "UpdateInferenceComponentRuntimeConfig"


@pytest.fixture
def driver(sandbox):
    return lambda kind, name="subject", **more: Driver(
        f"accelerators:sagemaker:{kind}", sandbox, name, **more
    )


@pytest.fixture
def config(driver):
    made = driver("EndpointConfig")
    made.up(CONFIG)
    return made


@pytest.fixture
def endpoint(driver):
    return driver("Endpoint")


@pytest.fixture
def component(driver, account):
    """Two copies that fill their kind of slot on the endpoint `live`."""
    account.add_endpoint("live", THEIR_ORDER)
    made = driver("InferenceComponent")
    made.up(COMPONENT)
    account.writes()
    return made


def on(config, **more):
    return {"config": config.values["name"], "layout": LAYOUT, **more}


def fails(words):
    return pytest.raises(FailedError, match=words)


class TestLayoutOrder:
    def test_another_order_is_no_change_and_a_repeat_is_one(self, config, endpoint):
        endpoint.up(on(config))
        assert config.diff(CONFIG | {"layout": ["MIG-2g.48gb", "1g.24gb", "1g.24gb"]}) == {}
        assert endpoint.diff(on(config, layout=THEIR_ORDER)) == {}
        assert endpoint.diff(on(config, layout=["1g.24gb", "2g.48gb"])) == {"layout": True}
        assert "layout becomes 1g.24gb + 2g.48gb. Callers must follow" in endpoint.warnings[-1]

    def test_a_new_endpoint_gets_one_canonical_order(self, driver, endpoint, account):
        config = driver("EndpointConfig")
        config.up(CONFIG | {"layout": THEIR_ORDER})
        endpoint.up(on(config, layout=THEIR_ORDER))
        assert account.order(endpoint.values["name"]) == LAYOUT

    def test_every_update_of_an_imported_endpoint_sends_the_order_that_it_has(
        self, config, endpoint, account
    ):
        account.add_endpoint("live", THEIR_ORDER)
        account.add_component("model", "live", "1g.24gb")
        endpoint.import_(account.endpoint("live")["EndpointArn"])
        for inputs in (on(config), on(config, maxInstances=3), on(config, instances=2)):
            assert endpoint.up(inputs) == "update"
            assert account.order("live") == THEIR_ORDER
            endpoint.refresh()
            assert endpoint.diff(inputs) == {}
        assert account.instances("live") == 2
        assert len(account.names("endpoint-config")) == 3, "theirs, ours, and one copy of ours in their order"

    def test_a_layout_that_sagemaker_dropped_from_the_config_is_a_failure(self, driver):
        with fails("dropped the config's layout.*sa-east-1"):
            driver("EndpointConfig").up(CONFIG | {"region": "sa-east-1"})

    def test_the_layout_is_read_back_after_creation(self, config, endpoint, sandbox):
        sandbox.inject("CreateEndpoint", DROPS_LAYOUT)
        with fails("came up with whole GPUs"):
            endpoint.up(on(config))
        assert endpoint.up(on(config)) == "replace"

    def test_an_endpoint_must_state_its_configs_layout(self, config, endpoint):
        with fails(r"layout is whole GPUs, but config \S+ has 2 x 1g.24gb \+ 2g.48gb"):
            endpoint.up(on(config, layout=[]))


class TestConfigs:
    def test_a_name_follows_the_content_and_never_collides(self, driver):
        names = []
        for inputs in (CONFIG, CONFIG, CONFIG | {"instanceType": "ml.g7e.4xlarge"}):
            made = driver("EndpointConfig", "A very long name, with.dots " * 4)
            made.up(inputs)
            names.append(made.values["name"])
        digests = [name.split("-")[-2] for name in names]
        assert len(set(names)) == 3
        assert digests[0] == digests[1] != digests[2]

    def test_a_config_is_not_deleted_while_an_endpoint_uses_it_or_a_copy(self, config, endpoint, sandbox):
        for inputs in (on(config), on(config, maxInstances=2)):
            endpoint.up(inputs)
            with fails("still uses config"):
                config.destroy()
        endpoint.destroy()
        config.destroy()
        assert sandbox.existing() == []

    def test_an_endpoint_whose_config_was_deleted_outside_can_still_be_updated(
        self, config, endpoint, account
    ):
        endpoint.up(on(config))
        account.api.delete_endpoint_config(EndpointConfigName=config.values["name"])
        config.refresh()
        endpoint.refresh()
        config.up(CONFIG)
        assert endpoint.up(on(config)) == "update"
        assert account.names("endpoint-config") == [config.values["name"]]

    def test_a_new_config_that_sagemaker_does_not_see_yet_is_tried_again(self, config, endpoint, sandbox):
        stale = sandbox.inject("CreateEndpoint", STALE, times=2)
        assert endpoint.up(on(config)) == "create"
        assert stale.hits == 2

    def test_a_config_with_no_role_is_refused_at_preview(self, driver):
        with fails("roleArn: is required"):
            driver("EndpointConfig").check({"instanceType": "ml.g5.xlarge"})

    def test_a_config_whose_variant_names_a_model_is_not_imported(self, driver, account):
        account.api.create_model(ModelName="model", PrimaryContainer={"Image": IMAGE})
        account.add_config("classic", ModelName="model")
        with fails("not a config for inference components"):
            driver("EndpointConfig").import_("us-east-1/classic")

    def test_a_layout_that_needs_a_newer_driver_gets_a_warning(self, driver):
        config = driver("EndpointConfig")
        config.check(CONFIG | {"instanceType": "ml.p4d.24xlarge", "layout": ["1g.10gb"]})
        assert "Set ami to al2023-ami-sagemaker-inference-gpu-4-1" in config.warnings[0]

    def test_the_region_is_the_providers_unless_one_is_given(self, driver):
        config = driver("EndpointConfig", config={"awsRegion": "eu-west-1"})
        config.up(CONFIG)
        assert config.id.startswith("eu-west-1/")
        assert config.diff(CONFIG | {"tags": UNKNOWN}) == {"tags": False}
        assert config.diff(CONFIG | {"region": "us-west-2"}) == {"region": True}

    def test_tags_that_others_add_are_left_alone(self, config, account):
        config.up(CONFIG | {"tags": {"team": "ml"}})
        arn = config.values["arn"]
        account.api.add_tags(ResourceArn=arn, Tags=[{"Key": "cost-centre", "Value": "7"}])
        config.refresh()
        assert config.diff(CONFIG | {"tags": {"team": "ml"}}) == {}
        config.up(CONFIG)
        keys = {tag["Key"] for tag in account.api.list_tags(ResourceArn=arn)["Tags"]}
        assert keys == {"cost-centre", "accelerators:owner"}


@pytest.mark.parametrize("kind", ["Model", "EndpointConfig", "Endpoint"])
def test_a_new_role_is_waited_for_but_not_for_ever(driver, account, kind):
    account.add_config("theirs")
    inputs = {"Model": {"image": IMAGE, "roleArn": ROLE}, "EndpointConfig": CONFIG}.get(
        kind, {"config": "theirs"}
    )
    young = account.sandbox.inject(f"Create{kind}", NEW_ROLE, times=2)
    assert driver(kind).up(inputs) == "create"
    assert (young.hits, len(account.sandbox.existing())) == (2, 2)

    account.sandbox.inject(f"Create{kind}", NEW_ROLE, times=None)
    with fails("assume role|role exists"):
        driver(kind, "other").up(inputs)


def test_words_in_a_quoted_request_do_not_make_a_refusal_look_temporary(driver, sandbox):
    sandbox.inject("CreateModel", QUOTES)
    with fails("failed to satisfy"):
        driver("Model").up({"image": IMAGE, "roleArn": ROLE, "tags": {"work": "in-progress"}})


class TestEndpoints:
    def test_an_update_that_ends_in_failed_is_replaced_by_the_next_up(self, config, endpoint, account):
        endpoint.up(on(config))
        account.sandbox.inject(RESIZE, CRASH)
        with fails("(?s)failed: .*ping health check.*replaces it"):
            endpoint.up(on(config, instances=2))
        assert endpoint.up(on(config, instances=2)) == "replace"
        assert account.names("endpoint") == [endpoint.values["name"]]

    @pytest.mark.parametrize(
        ("operation", "edit", "fault", "why"),
        [
            ("UpdateEndpoint", {"maxInstances": 3}, ROLLBACK, "ping health check"),
            (RESIZE, {"instances": 2}, NO_CAPACITY, "InsufficientInstanceCapacity"),
        ],
    )
    def test_a_rollback_is_a_failure_with_its_reason(
        self, config, endpoint, account, operation, edit, fault, why
    ):
        endpoint.up(on(config))
        account.sandbox.inject(operation, fault)
        with fails(f"rolled back.*{why}"):
            endpoint.up(on(config, **edit))
        assert account.names("endpoint-config") == [config.values["name"]]
        assert endpoint.up(on(config, **edit)) == "update"

    @pytest.mark.parametrize("fault", [BUSY, Failure.ERROR_AFTER, Failure.DROP_BEFORE])
    def test_a_move_to_another_config_happens_once_whatever_the_reply(self, config, endpoint, account, fault):
        endpoint.up(on(config))
        account.sandbox.inject("UpdateEndpoint", fault)
        endpoint.up(on(config, maxInstances=3))
        assert account.variant(endpoint.values["name"])["ManagedInstanceScaling"]["MaxInstanceCount"] == 3

    def test_a_failed_endpoint_is_replaced_under_a_new_name(self, config, endpoint, account):
        account.sandbox.inject("CreateEndpoint", NO_CAPACITY)
        with fails("InsufficientInstanceCapacity"):
            endpoint.up(on(config))
        failed = endpoint.id
        assert endpoint.up(on(config)) == "replace"
        assert endpoint.id != failed
        assert account.names("endpoint") == [endpoint.values["name"]]

    def test_a_create_that_hangs_is_given_up_kept_in_state_and_resumed(self, config, endpoint, sandbox):
        held = sandbox.hold("CreateEndpoint")
        endpoint.timeout = 0.5
        with fails("gave up after"):
            endpoint.up(on(config))
        held.release()
        endpoint.timeout = 60
        assert endpoint.up(on(config)) == "update"
        assert len(sandbox.requests("CreateEndpoint")) == 1

    def test_a_quota_is_explained_and_leaves_nothing_behind(self, config, endpoint, sandbox):
        sandbox.inject("CreateEndpoint", QUOTA)
        with fails("ResourceLimitExceeded.*Service Quotas"):
            endpoint.up(on(config, maxInstances=2))
        config.destroy()
        assert sandbox.existing() == []

    def test_a_region_that_refuses_zero_instances_is_explained(self, endpoint, sandbox):
        Account(sandbox, "eu-west-3").add_config("config")
        with fails("Some regions do not let an endpoint scale to zero"):
            endpoint.up({"config": "config", "instances": 0, "region": "eu-west-3"})

    def test_an_endpoint_goes_to_no_instances_and_back(self, config, endpoint, account):
        for count in (2, 0, 3):
            endpoint.up(on(config, instances=count))
            assert account.instances(endpoint.values["name"]) == count
            endpoint.refresh()
            assert endpoint.diff(on(config, instances=count)) == {}

    def test_an_endpoint_with_components_is_not_deleted_and_says_which(self, component, endpoint):
        endpoint.import_("live")
        with fails(f"Delete them first: {component.values['name']}"):
            endpoint.destroy()
        component.destroy()
        endpoint.destroy()


class TestComponents:
    def test_a_roll_on_a_full_endpoint_borrows_an_instance_first(self, component, account):
        component.up(COMPONENT | {"image": NEW_IMAGE})
        assert account.writes() == [RESIZE, "UpdateInferenceComponent"]
        assert (account.image(component.values["name"]), account.instances("live")) == (NEW_IMAGE, 2)

    def test_a_roll_with_room_borrows_nothing(self, component, account):
        component.up(COMPONENT | {"image": NEW_IMAGE, "copies": 1})
        assert account.writes() == [RECOUNT, "UpdateInferenceComponent"]

    def test_rolls_side_by_side_share_one_borrowed_instance(self, driver, account):
        account.add_endpoint("live", instance="ml.g5.2xlarge", count=3)
        inputs = {"endpoint": "live", "image": IMAGE, "slots": {"whole": 1}}
        components = [driver("InferenceComponent", name) for name in "abc"]
        with ThreadPoolExecutor() as threads:
            for image in (IMAGE, NEW_IMAGE):
                plugin = driver("InferenceComponent")._plugin()
                for one in components:
                    one._plugin = lambda plugin=plugin: plugin  # All three roll in one run of the engine.
                list(threads.map(Driver.up, components, [inputs | {"image": image}] * 3))
        assert [account.image(one.values["name"]) for one in components] == [NEW_IMAGE] * 3
        assert account.instances("live") == 4

    def test_a_create_does_not_describe_each_neighbour_again(self, driver, account):
        account.add_endpoint("live", LAYOUT, count=6)
        described, plugin = [], driver("InferenceComponent")._plugin()
        for number in range(12):
            account.sandbox.clear_requests()
            one = driver("InferenceComponent", f"model-{number}")
            one._plugin = lambda: plugin  # All twelve are created in one run of the engine.
            one.up(COMPONENT | {"copies": 1})
            described.append(len(account.sandbox.requests("DescribeInferenceComponent")))
        assert described[11] == described[1]

    def test_a_rolled_back_roll_fails_with_its_reason_and_returns_the_instance(self, component, account):
        account.sandbox.inject("UpdateInferenceComponent", ROLLBACK)
        with fails("rolled back.*ping health check"):
            component.up(COMPONENT | {"image": NEW_IMAGE})
        assert (account.image(component.values["name"]), account.instances("live")) == (IMAGE, 1)

    def test_a_rollback_needs_no_more_room_than_the_roll(self, component, account):
        many = COMPONENT | {"copies": 8}
        component.up(many)
        account.sandbox.inject("UpdateInferenceComponent", ROLLBACK)
        with fails("rolled back"):
            component.up(many | {"image": NEW_IMAGE})

    def test_an_endpoint_that_fails_under_a_component_names_the_way_out(self, component, sandbox):
        sandbox.inject(RESIZE, CRASH)
        with fails("pulumi up --replace URN`, with the endpoint's"):
            component.up(COMPONENT | {"image": NEW_IMAGE})

    def test_no_quota_for_the_borrowed_instance_says_why_it_was_wanted(self, component, sandbox):
        sandbox.inject(RESIZE, QUOTA)
        with fails("endpoint is full, and this change needs 2 instances.*ResourceLimitExceeded"):
            component.up(COMPONENT | {"image": NEW_IMAGE})

    def test_a_component_that_crashes_is_replaced_by_the_next_up(self, component, driver, account):
        account.sandbox.inject("CreateInferenceComponent", CRASH)
        other = driver("InferenceComponent", "other")
        with fails("failed: .*ping health check"):
            other.up(COMPONENT)
        assert account.instances("live") == 1
        assert other.up(COMPONENT) == "replace"

    def test_no_copies_is_reached_although_a_create_refuses_it(self, component, driver, account):
        idle = driver("InferenceComponent", "idle")
        idle.up(COMPONENT | {"copies": 0, "partition": "2g.48gb"})
        assert account.copies(idle.values["name"]) == 0

    def test_what_the_autoscaler_does_is_not_drift(self, component, account):
        scaled, name = (
            COMPONENT | {"copies": 1, "maxCopies": 4, "targetConcurrency": 8},
            component.values["name"],
        )
        component.up(scaled)
        assert account.copies(name) == 2, "a count inside the range is the autoscaler's"
        account.set_copies(name, 1)
        component.refresh()
        assert component.diff(scaled) == {}

        scalable = account.sandbox.requests("RegisterScalableTarget")[0].body
        autoscaling = client(account.sandbox, "application-autoscaling")
        autoscaling.register_scalable_target(**scalable | {"MaxCapacity": 9})
        component.refresh()
        assert component.diff(scaled) == {"maxCopies": False}

    def test_autoscaling_from_zero_gets_an_alarm_that_wakes_it_and_is_cleaned_up(self, component, account):
        waking = COMPONENT | {"copies": 0, "maxCopies": 2}
        component.up(waking)
        assert (
            account.sandbox.requests("PutMetricAlarm")[0]
            .body["AlarmActions"][0]
            .endswith("accelerators-wake")
        )
        component.up(waking | {"copies": 1})
        assert (account.names("alarm"), len(account.names("scalable-target"))) == ([], 1)
        component.up(waking)
        component.destroy()
        assert account.names("alarm") == account.names("scalable-target") == []

    @pytest.mark.parametrize(
        ("edit", "words"),
        [
            ({"image": None}, "image: is required"),
            ({"gpus": 2}, "should be 1 with a partition"),
            ({"partition": "1g.24gb+me"}, "with no suffix"),
            ({"modelData": "/models/chat"}, "not an S3 address"),
            ({"maxCopies": 1}, "below copies"),
            ({"env": {"LONG": "x" * 1025}}, "LONG: a name or value is over"),
            ({"env": {"model.name": "x"}}, "'model.name': SageMaker takes names of letters"),
            ({"tags": {"aws:team": "ml"}}, "cannot be empty, or start with aws:"),
        ],
    )
    def test_what_sagemaker_would_refuse_is_refused_at_preview(self, driver, edit, words):
        with fails(words):
            driver("InferenceComponent").check(COMPONENT | edit)


class TestTrim:
    def planned(self, *components, instances=1, revision=1):
        names = [one.values["name"] for one in components]
        live = {"name": "live", "instances": instances, "maxInstances": instances, "slots": SLOTS}
        endpoints = {"pool": live | {"components": names, "revisions": ["any"]}}
        return {"region": "us-east-1", "revision": revision, "endpoints": endpoints}

    def test_a_departing_component_is_emptied_before_its_instance_goes_and_can_return(
        self, component, driver, account
    ):
        renamed, trim = driver("InferenceComponent", "renamed"), driver("Trim")
        renamed.up(COMPONENT)
        trim.up(self.planned(renamed))
        assert account.writes() == [RESIZE, "CreateInferenceComponent", RECOUNT, RESIZE]
        assert (account.copies(component.values["name"]), account.instances("live")) == (0, 1)

        assert component.up(COMPONENT | {"returnedIn": 2}) == "update"
        trim.up(self.planned(component, revision=2))
        assert [account.copies(one.values["name"]) for one in (component, renamed)] == [2, 0]
        assert account.instances("live") == 1

    def test_a_component_that_is_not_ours_keeps_its_room(self, component, driver, account):
        account.set_instances("live", 3)
        account.add_component("theirs", "live", "1g.24gb")
        trim = driver("Trim")
        trim.up(self.planned(component))
        assert (account.copies("theirs"), account.instances("live")) == (1, 2)
        assert "keeps 2 instances" in trim.warnings[0]

    @pytest.mark.parametrize("then", ["up", "destroy"])
    def test_the_alarm_of_a_component_that_was_deleted_outside_goes_too(
        self, component, driver, account, then
    ):
        component.up(COMPONENT | {"copies": 0, "maxCopies": 2})
        trim = driver("Trim")
        trim.up(self.planned(component))
        account.api.delete_inference_component(InferenceComponentName=component.values["name"])
        while component.id:
            component.refresh()
        assert account.names("alarm")
        trim.up(self.planned(revision=2)) if then == "up" else trim.destroy()
        assert account.names("alarm") == account.names("scalable-target") == []
