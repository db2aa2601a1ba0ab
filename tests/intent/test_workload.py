import ast
import inspect

import pytest

from pulumi_accelerators import ComputeType, Container, IntentError, Pin, Workload
from pulumi_accelerators.intent.workload import unused_field_warnings


class Pending:
    def apply(self, function):
        raise NotImplementedError


def problems(**fields):
    with pytest.raises(IntentError) as caught:
        Workload(**fields)
    return {problem.field: problem.message for problem in caught.value.problems}


def test_spelling_and_letter_case_make_no_difference():
    typed = Workload(
        GPU_Memory="10 gb", ISOLATION="None", capacity="Flex_Start", accelerators="L4", maxReplicas=3
    )
    assert typed == Workload(
        gpu_memory="10GB", isolation="none", capacity="flex-start", accelerators=["l4"], max_replicas=3
    )


def test_all_problems_come_at_once_with_value_and_suggestion():
    found = problems(replica=3, gpu_memory=4, isolation="hard", pin={"layot": "1g.5gb"}, replicas=True)
    assert "Did you mean 'replicas'" in found["replica"]
    assert "4GB" in found["gpu_memory"]
    assert "'hard' is not known. Did you mean 'hardware'" in found["isolation"]
    assert "Did you mean 'layout'" in found["pin.layot"]
    assert "whole number" in found["replicas"]


def test_a_field_given_in_two_spellings_is_refused():
    assert "twice" in str(problems(gpu_memory="1GB", gpuMemory="2GB"))


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"replicas": 3, "max_replicas": 2}, "max_replicas"),
        ({"replicas": 100_001}, "replicas"),
        ({"capacity": "spot", "reservation": "ours"}, "reservation"),
        ({"gpus": 0}, "gpus"),
        ({"gpus": 2, "pin": {"partition": "1g.5gb"}}, "pin"),
        ({"gpu_direct": True, "isolation": "none", "pin": {"sharing": "mps"}}, "pin"),
        ({"pin": {"sharing": "time-sharing"}, "isolation": "process"}, "isolation"),
        ({"pin": {"partition": "2g.10gb", "layout": ["1g.5gb"]}}, "pin.partition"),
    ],
)
def test_contradictions_name_their_field(fields, field):
    assert list(problems(**fields)) == [field]


@pytest.mark.parametrize(
    ("fields", "whole"),
    [
        ({}, 1),
        ({"pin": {"machine": "g2-standard-4"}}, 1),
        ({"gpus": 4, "gpu_memory": "20GB"}, 4),
        ({"gpu_share": "1/7"}, 0),
        ({"pin": {"partition": "1g.5gb"}}, 0),
        ({"compute_type": "cpu", "gpus": 2}, 0),
    ],
)
def test_a_replica_gets_one_whole_gpu_unless_told_otherwise(fields, whole):
    assert Workload(**fields).whole_gpus == whole


def test_a_cpu_workload_drops_its_gpu_fields_and_a_warning_names_them():
    workload = Workload(compute_type="CPU", gpu_memory="4GB", pin={"machine": "m", "partition": "1g.5gb"})
    [warning] = unused_field_warnings({"prep": workload})
    assert str(warning).endswith("not used: gpu_memory, pin.partition")
    assert workload.effective().planning_fields() == {
        "replicas": 1,
        "compute_type": "cpu",
        "pin": {"machine": "m"},
    }
    assert unused_field_warnings({"prep": workload.effective()}) == []


def test_compute_type_parses_and_prints_as_text():
    assert (str(ComputeType("CPU")), Workload().compute_type) == ("cpu", ComputeType.GPU)


def test_a_layout_is_a_multiset():
    assert Pin(layout=["3g.20gb", "mig-1g.5gb", "1G.5GB"]) == Pin(layout=["1g.5gb", "3g.20gb", "1g.5gb"])
    assert Pin(layout=["1g.5gb", "1g.5gb"]) != Pin(layout="1g.5gb")


def test_wiring_takes_outputs_and_planning_fields_do_not():
    image = Pending()
    assert Workload(container={"image": image}).container.image is image
    assert "not an Output" in problems(replicas=Pending())["replicas"]


def test_env_values_reach_no_plan_no_repr_and_no_error():
    workload = Workload(container=Container(image="x", env={"TOKEN": "hunter2"}))
    assert "hunter2" not in f"{workload.planning_fields()} {workload!r}"
    assert "hunter2" not in str(problems(container={"env": "TOKEN=hunter2"}))


@pytest.mark.parametrize("model", [Workload, Pin, Container])
def test_editors_see_every_field_as_an_argument(model):
    functions = (
        node for node in ast.walk(ast.parse(inspect.getsource(model))) if isinstance(node, ast.FunctionDef)
    )
    init = next(function for function in functions if function.name == "__init__")
    assert [argument.arg for argument in init.args.kwonlyargs] == list(model.model_fields)
