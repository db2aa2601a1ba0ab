import functools
import itertools
import json
import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.quantities import GB, GIB
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.sandbox.sagemaker.shapes import service_model, violations
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.planning.layouts import maximal_layouts, misfit, profiles
from pulumi_accelerators.targets.sagemaker.target import TARGET
from pulumi_accelerators.targets.target import Planned
from tests.support.planning import request_for
from tests.targets.sagemaker.aws import IMAGE

CATALOG = Catalog()
ROWS = CATALOG.table(SageMakerInstance)
RESERVATION = "arn:aws:sagemaker:us-east-1:123456789012:training-plan/ours"
VPC = {"subnets": ["subnet-1"], "security_groups": ["sg-1"]}


def outcome(workloads, catalog=CATALOG, previous=None, **options):
    return make_plan(request_for("sagemaker", workloads, options=options, catalog=catalog), previous)


def only_pool(workloads, **options):
    (pool,) = outcome(workloads, **options).plan.pools.values()
    return pool


def planned(workloads, **args):
    plan = outcome(workloads).plan
    return Planned(
        SageMakerArgs(region="us-east-1", **args), request_for("sagemaker", workloads).workloads, plan
    )


def settings(workloads, **args):
    (line,) = TARGET.pool_settings(planned(workloads, **args))
    return line.settings


@functools.cache
def placeable(gpu_name):
    """Every layout that can be placed on the GPU's memory slices, found without the two sums."""
    gpu = CATALOG.gpus[gpu_name]
    spots = [
        (name, set(range(s, s + gpu.mig[name].memory_slices)))
        for name in profiles(gpu)
        for s in gpu.mig[name].starts
    ]

    def place(start, used, layout):
        yield tuple(sorted(layout))
        for index, (name, slices) in enumerate(spots[start:], start):
            if not slices & used:
                yield from place(index + 1, used | slices, [*layout, name])

    return set(place(0, set(), [])) - {()}


class TestLayouts:
    def test_an_a100_40gb_has_28_maximal_layouts_of_77(self):
        assert (len(maximal_layouts(CATALOG.gpus["a100-40gb"])), len(placeable("a100-40gb"))) == (28, 77)

    @pytest.mark.parametrize("name", ["a100-40gb", "h100", "rtx-pro-6000", "rtx-pro-4500"])
    def test_a_layout_is_legal_exactly_when_it_can_be_placed(self, name):
        gpu = CATALOG.gpus[name]
        every = (
            one for n in range(1, 9) for one in itertools.combinations_with_replacement(profiles(gpu), n)
        )
        assert {layout for layout in every if not misfit(gpu, layout)} == placeable(name)


class TestCatalog:
    def test_every_instance_type_and_ami_is_one_that_the_api_knows(self):
        variant = service_model("sagemaker").shape_for("ProductionVariant").members
        assert set(ROWS) <= set(variant["InstanceType"].enum)
        assert {row.partition_ami for row in ROWS.values()} <= {None, *variant["InferenceAmiVersion"].enum}

    def test_every_price_says_where_it_comes_from(self):
        prices = [row.price for row in ROWS.values() if row.price]
        assert all(price.date and price.region and price.basis != "your own" for price in prices)

    def test_a_users_profile_table_overrides_the_shipped_one(self):
        renamed = {"compute_slices": 1, "memory_slices": 1, "max_count": 4, "starts": [0, 1, 2, 3]}
        catalog = Catalog({"gpus": {"rtx-pro-6000": {"mig": {"1g.23gb": renamed}}}})
        assert (
            "1g.23gb"
            in only_pool({"w": {"pin": {"partition": "1g.23gb"}}}, catalog=catalog).offer.shape.layout
        )

    def test_a_users_cpu_instance_serves_cpu_workloads(self):
        catalog = Catalog({"sagemaker": {"ml.m6i.2xlarge": {"vcpus": 8, "memory": "32GiB"}}})
        pool = only_pool({"w": {"compute_type": "cpu", "replicas": 6, "cpus": 2}}, catalog=catalog)
        assert (pool.offer.shape.machine, pool.count) == ("ml.m6i.2xlarge", 2)


class TestChoices:
    def test_eighteen_partitions_fit_on_five_h100s(self):
        wanted = ["1g.10gb"] * 8 + ["2g.20gb"] * 5 + ["3g.40gb"] * 5
        workloads = {
            f"w{n}": {"pin": {"machine": "ml.p5.4xlarge", "partition": p}} for n, p in enumerate(wanted)
        }
        assert sum(pool.count for pool in outcome(workloads).plan.pools.values()) == 5

    def test_cost_counts_and_not_the_number_of_gpus(self):
        pool = only_pool(
            {"w": {"replicas": 12, "gpu_memory": "10GB", "accelerators": ["a100", "rtx-pro-6000"]}}
        )
        assert (pool.offer.shape.machine, pool.offer.shape.layout, pool.count) == (
            "ml.g7e.2xlarge",
            ("1g.24gb",) * 4,
            3,
        )

    @pytest.mark.parametrize(
        ("need", "profile"),
        [
            ({"gpu_memory": "5GB"}, "1g.5gb"),
            ({"gpu_memory": "5GiB"}, "1g.10gb"),
            ({"gpu_share": "2/7"}, "2g.10gb"),
        ],
    )
    def test_usable_memory_and_share_both_choose_the_profile(self, need, profile):
        plan = outcome({"w": {"replicas": 672, "pin": {"machine": "ml.p4d.24xlarge"}, **need}}).plan
        assert plan.placements["w"].preferred.partition == profile

    def test_a_region_without_partitioning_gets_whole_gpus(self):
        assert (
            only_pool({"w": {"replicas": 8, "gpu_memory": "4GB"}}, region="eu-west-3").offer.shape.layout
            == ()
        )

    def test_a_pinned_layout_may_be_partial_and_in_any_order(self):
        pool = only_pool({"w": {"pin": {"layout": ["2g.48gb", "MIG-1g.24gb"], "partition": "2g.48gb"}}})
        assert pool.offer.shape.layout == ("1g.24gb", "2g.48gb")

    def test_weaker_isolation_is_met_by_a_partition_with_a_warning(self):
        found = outcome({"w": {"replicas": 4, "gpu_memory": "20GB", "isolation": "none"}})
        assert "none is met by a 1g.24gb partition" in "".join(map(str, found.warnings))

    def test_a_hungry_workload_gets_fewer_slots_or_a_larger_part_of_the_host(self):
        pin = {"machine": "ml.g7e.2xlarge"}
        hungry = {"gpu_memory": "20GB", "memory": "20GiB", "replicas": 2, "pin": pin}
        assert only_pool({"w": hungry}).count == 1
        large = {"gpu_memory": "40GB", "memory": "40GiB", "pin": pin}
        assert (
            only_pool({"large": large, "small": {"gpu_memory": "20GB", "replicas": 2, "pin": pin}}).count == 1
        )

    def test_the_hosts_allowance_can_be_changed(self):
        workloads = {"w": {"memory": "8GiB", "accelerators": "l4"}}
        assert only_pool(workloads).offer.shape.machine == "ml.g6.2xlarge"
        assert only_pool(workloads, host_allowance={"memory": "4GiB"}).offer.shape.machine == "ml.g6.xlarge"

    @given(
        st.lists(
            st.tuples(st.integers(1, 90), st.integers(1, 60), st.integers(1, 300)), min_size=1, max_size=3
        )
    )
    def test_no_offer_promises_more_of_the_host_than_the_allowance_leaves(self, needs):
        workloads = [Workload(gpu_memory=f"{g}GB", cpus=c, memory=f"{m}GiB") for g, c, m in needs]
        for offer in TARGET.purchasing.market({"region": "us-east-1"}, CATALOG).offers(workloads):
            row = ROWS[offer.shape.name]
            assert sum(slot.count * slot.millicpus for slot in offer.shape.slots) <= (row.vcpus - 1) * 1000
            assert sum(slot.count * slot.memory for slot in offer.shape.slots) <= row.memory - 13 * GIB
            assert all(
                s.count <= offer.shape.layout.count(s.partition) * row.gpu_count
                for s in offer.shape.slots
                if s.partition
            )

    @pytest.mark.parametrize("seed", range(12))
    def test_exhaustive_search_finds_nothing_cheaper(self, seed):
        draw = random.Random(seed)
        machine = draw.choice(["ml.p5.4xlarge", "ml.p4d.24xlarge", "ml.g7e.12xlarge"])
        row, gpu = ROWS[machine], CATALOG.gpus[ROWS[machine].gpu]
        needs = [(draw.choice([4, 9, 19, 39]), draw.randint(1, 3 * row.gpu_count)) for _ in range(4)]

        @functools.cache
        def together(group):
            options = [[p for p in profiles(gpu) if gpu.slice_memory(p) >= needs[i][0] * GB] for i in group]
            best = math.inf
            for chosen in itertools.product(*options):
                copies = Counter(p for p, i in zip(chosen, group, strict=True) for _ in range(needs[i][1]))
                for layout in (one for one in placeable(row.gpu) if set(one) == set(chosen)):
                    best = min(
                        best, max(math.ceil(n / layout.count(p) / row.gpu_count) for p, n in copies.items())
                    )
            return best

        optimum = min(
            sum(together(tuple(i for i in range(4) if pools[i] == pool)) for pool in set(pools))
            for pools in itertools.product(range(4), repeat=4)
        )
        workloads = {
            f"w{n}": {"gpu_memory": f"{memory}GB", "replicas": replicas, "pin": {"machine": machine}}
            for n, (memory, replicas) in enumerate(needs)
        }
        assert sum(pool.count for pool in outcome(workloads).plan.pools.values()) == optimum


@pytest.mark.parametrize(
    ("workload", "words"),
    [
        (
            {"pin": {"layout": ["3g.40gb", "3g.40gb", "1g.10gb"]}},
            "pin.layout.* needs 7 compute and 9 memory slices",
        ),
        ({"pin": {"partition": "1g.24gb+me"}}, "has no profile 1g.24gb\\+me on SageMaker"),
        (
            {"pin": {"partition": "1g.10gb", "machine": "ml.p4de.24xlarge"}},
            "cannot partition ml.p4de.24xlarge",
        ),
        ({"pin": {"machine": "p5.4xlarge"}}, "Did you mean 'ml.p5.4xlarge'"),
        ({"pin": {"sharing": "mps"}, "isolation": "process"}, "no time-sharing or MPS"),
        ({"capacity": "spot"}, "no spot instances"),
        ({"gpu_direct": True}, "gpu_direct"),
        ({"compute_type": "cpu"}, "no SageMaker CPU instances"),
        ({"reservation": "ours", "pin": {"machine": "ml.p5.4xlarge"}}, "not the ARN"),
        ({"reservation": RESERVATION}, "Name it in reservations, or in pin.machine"),
        ({"container": {"command": "serve --fast"}}, "container.command: SageMaker always runs"),
        (
            {"container": {"model_data": "models/chat"}},
            "workloads.w.container.model_data: .* not an S3 address",
        ),
    ],
)
def test_what_sagemaker_cannot_do_is_refused_with_its_place(workload, words):
    with pytest.raises(IntentError, match=words):
        settings({"w": workload})


def test_a_pinned_partition_is_refused_in_a_region_without_partitioning():
    with pytest.raises(IntentError, match=r"does not partition GPUs in eu-west-3\. It does in .*us-east-1"):
        outcome({"w": {"pin": {"partition": "1g.24gb"}}}, region="eu-west-3")


class TestSettings:
    def test_bodies_pass_botocores_model_and_hold_no_value_of_env(self):
        container = {
            "image": "registry.example.com/m:1",
            "model_data": "s3://m/a/",
            "env": {"TOKEN": "s3cret"},
        }
        pin = {"machine": "ml.p4d.24xlarge", "partition": "1g.10gb"}
        workload = {"max_replicas": 40, "reservation": RESERVATION, "pin": pin, "container": container}
        found = settings(
            {"w": workload}, vpc=VPC, kms_key="alias/k", tags={"team": "ml"}, startup_timeout=900
        )
        bodies = {"CreateEndpointConfig": found["CreateEndpointConfig"], **found["workloads"]["w"]}
        assert len(bodies) == 5
        for operation, body in bodies.items():
            model = service_model(
                "sagemaker" if operation.startswith("Create") else "application-autoscaling"
            )
            shape = model.operation_model(operation).input_shape
            named = {f"{operation[6:]}Name": "name"} if operation.startswith("Create") else {}
            assert violations(shape, body | named) == []
        assert "s3cret" not in json.dumps(found)
        assert bodies["CreateModel"]["PrimaryContainer"]["ImageConfig"] == {"RepositoryAccessMode": "Vpc"}

    @pytest.mark.parametrize(
        ("machine", "partition", "ami"),
        [
            ("ml.p4d.24xlarge", "1g.10gb", "al2023-ami-sagemaker-inference-gpu-4-1"),
            ("ml.p4d.24xlarge", None, None),
            ("ml.p5.48xlarge", "1g.10gb", None),
        ],
    )
    def test_the_ami_is_pinned_only_where_the_default_driver_cannot_carve(self, machine, partition, ami):
        config = settings({"w": {"pin": {"machine": machine, "partition": partition}}})[
            "CreateEndpointConfig"
        ]
        assert config["ProductionVariants"][0].get("InferenceAmiVersion") == ami

    def test_a_config_has_a_role_and_no_model_and_a_component_is_never_created_empty(self):
        found = settings({"w": {"replicas": 0, "container": {"image": IMAGE}}})
        (variant,) = found["CreateEndpointConfig"]["ProductionVariants"]
        assert "ExecutionRoleArn" in found["CreateEndpointConfig"]
        assert "ModelName" not in variant
        assert variant["ManagedInstanceScaling"]["MinInstanceCount"] == 0
        assert found["workloads"]["w"]["CreateInferenceComponent"]["RuntimeConfig"] == {"CopyCount": 1}

    def test_what_sagemaker_will_not_use_or_cannot_reach_gets_a_warning(self):
        container = {"image": "torch:2-cu118", "ports": [8000], "env": {f"V{n}": n for n in range(17)}}
        fields = [warning.field for warning in TARGET.warnings(planned({"w": {"container": container}}))]
        assert fields == [f"workloads.w.container.{field}" for field in ("ports", "image", "env")]
