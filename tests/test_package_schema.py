"""The Pulumi schema, from which SDKs for other languages are generated."""

import inspect
from collections import ChainMap
from typing import get_args

import pytest
from pydantic import ConfigDict, TypeAdapter

from pulumi_accelerators import Fleet, testing
from pulumi_accelerators.package_schema import package_schema
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.lifecycles import component
from tests.support.programs import ROOT

SCHEMA = package_schema()
COMPONENTS = {
    token.rpartition(":")[2]: each for token, each in SCHEMA["resources"].items() if each.get("isComponent")
}


def named(spec):
    return SCHEMA["types"][spec["$ref"].removeprefix("#/types/")]


def specs_in(value):
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from specs_in(each)


def test_every_reference_leads_to_a_type_and_every_type_is_used():
    references = {each["$ref"] for each in specs_in(SCHEMA) if "$ref" in each} - {"pulumi.json#/Any"}
    assert references == {f"#/types/{token}" for token in SCHEMA["types"]}


def test_every_input_and_output_of_a_component_is_described():
    for name, each in COMPONENTS.items():
        for key, spec in (*each["inputProperties"].items(), *each["properties"].items()):
            assert spec["description"], f"{name}.{key}"


def test_only_kubernetes_objects_have_no_type_among_the_outputs():
    untyped = {
        key
        for each in COMPONENTS.values()
        for key, spec in each["properties"].items()
        if {"$ref": "pulumi.json#/Any"} in specs_in(spec) or spec.get("$ref") == "pulumi.json#/Any"
    }
    assert untyped == {"manifests", "claimTemplates"}


def test_what_deploying_needs_is_required():
    assert {name: sorted(each["requiredInputs"]) for name, each in COMPONENTS.items()} == {
        "Fleet": [],
        "GkeNodePools": ["cluster", "workloads"],
        "RunPodPods": ["workloads"],
        "SageMakerEndpoints": ["region", "roleArn", "workloads"],
        "YarnQueues": ["cluster", "hadoopVersion"],
    }


def test_what_the_plan_is_made_from_is_plain_and_the_rest_takes_outputs():
    inputs = COMPONENTS["GkeNodePools"]["inputProperties"]
    workload = named(inputs["workloads"]["additionalProperties"])["properties"]
    assert all(each["plain"] for each in (inputs["workloads"], inputs["quota"], *workload.values()))
    container = named(workload["container"])["properties"]
    taking_outputs = (inputs["cluster"], inputs["labels"]["additionalProperties"], *container.values())
    assert not any("plain" in spec for each in taking_outputs for spec in specs_in(each))
    assert not any("plain" in spec for spec in specs_in(SCHEMA["resources"]["accelerators:gke:NodePool"]))


def test_keywords_are_enums():
    workload = SCHEMA["types"]["accelerators:index:Workload"]["properties"]
    assert [each["value"] for each in named(workload["isolation"])["enum"]] == ["none", "process", "hardware"]
    assert {"name": "OnDemand", "value": "on-demand"} in named(workload["capacity"]["oneOf"][0])["enum"]
    assert [each["value"] for each in named(workload["target"])["enum"]] == list(registry.NAMES)


@pytest.fixture(scope="module")
def demo_outputs():
    return testing.run(lambda: Fleet.from_file("ml", ROOT / "accelerators.yaml").outputs).result


@pytest.mark.parametrize("target", registry.NAMES)
def test_pythons_outputs_have_the_types_that_the_schema_is_made_from(demo_outputs, target):
    cls = component(target)
    annotations = ChainMap(*map(inspect.get_annotations, cls.__mro__))
    assert demo_outputs[target].keys() == cls.outputs.keys()
    for name, value in demo_outputs[target].items():
        adapter = TypeAdapter(get_args(annotations[name])[0], config=ConfigDict(extra="forbid"))
        assert adapter.validate_python(value, strict=True) == value
