"""The reply models against RunPod's OpenAPI file, and listings with entries that follow no schema."""

import json
from typing import get_args

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import RunPod, pods
from pulumi_accelerators.targets.runpod.cloud import replies
from tests.support.driver import Driver
from tests.support.runpod import schemas

POD = {"gpuType": "NVIDIA L4", "image": "serve:1"}
ROOTS = {
    "Pod": replies.LivePod,
    "ListPodsResponse": replies.PodPage,
    "ListGpuTypesResponse": replies.GpuTypes,
    "ListCpuTypesResponse": replies.CpuTypes,
    "ErrorResponse": replies.ErrorReply,
}
SCALARS = {
    "string": ["text", ""],
    "integer": [1, 0, -1, 2**40],
    "number": [7.65, 0, -0.5],
    "boolean": [True, False],
    "null": [None],
}


def flattened(schema):
    """The schema without `$ref` and `allOf`."""
    parts = [schemas()[schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
    found = {"properties": {}, "required": []}
    for part in [*map(flattened, parts + schema.get("allOf", [])), schema]:
        lists = {
            "properties": found["properties"] | part.get("properties", {}),
            "required": found["required"] + part.get("required", []),
        }
        found |= {key: value for key, value in part.items() if key not in ("$ref", "allOf")} | lists
    return found


def values(schema):
    """Values that the schema allows. The first has every field, and each other differs in one place."""
    schema = flattened(schema)
    for option in schema.get("anyOf", ()):
        yield from values(option)
    yield from schema.get("enum", ())
    kinds = [] if "enum" in schema else schema.get("type", [])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind == "array":
            yield from [*([item] for item in values(schema["items"])), []]
        elif kind == "object":
            fields = schema["properties"] or {"ANY": schema["additionalProperties"]}
            whole = {key: next(values(field)) for key, field in fields.items()}
            yield whole
            yield from (whole | {key: value} for key, field in fields.items() for value in values(field))
            optional = [key for key in fields if key not in schema["required"]]
            yield from ({key: whole[key] for key in whole if key != absent} for absent in optional)
        else:
            yield from SCALARS[kind]


def assert_kept(read, sent):
    if isinstance(read, replies.Reply):
        assert not isinstance(read, replies.Unreadable), sent
        for name, field in type(read).model_fields.items():
            if sent.get(field.alias) is not None:
                assert_kept(getattr(read, name), sent[field.alias])
    elif isinstance(read, tuple):
        for pair in zip(read, sent, strict=True):
            assert_kept(*pair)
    else:
        assert read == sent


@pytest.mark.parametrize("name", ROOTS)
def test_every_value_that_the_schema_allows_is_read_as_it_was_sent(name):
    sent = list(values(schemas()[name]))
    assert len(sent) > 10
    for reply in sent:
        assert_kept(ROOTS[name].model_validate_json(json.dumps(reply)), reply)


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, replies.Reply):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def fields_read(model, schema):
    """Each field of the model and of those in it, and whether the schema has it in that place."""
    schema = flattened(schema)
    schema = flattened(schema.get("anyOf", [schema.get("items", schema)])[0])
    for field in model.model_fields.values():
        yield model, field.alias, field.alias in schema["properties"]
        for inner in set(models_in(field.annotation)) - {replies.Unreadable}:
            yield from fields_read(inner, schema["properties"][field.alias])


def test_every_field_of_every_model_is_in_the_schema():
    found = [each for name, model in ROOTS.items() for each in fields_read(model, schemas()[name])]
    in_schema = {(model, key) for model, key, is_there in found if is_there}
    models = set(replies.Reply.__subclasses__()) - {replies.Unreadable}
    assert in_schema == {(model, field.alias) for model in models for field in model.model_fields.values()}


@pytest.fixture
def pod(sandbox):
    return Driver("accelerators:runpod:Pod", sandbox)


def test_other_peoples_odd_pods_stop_nothing(pod, sandbox):
    theirs = {"id": "theirs", "name": "theirs", "status": "RUNNING"}
    odd = [{"gpu": {"id": "g", "vcpuCount": 7.65}}, {"gpu": {}}, {"env": ["A=1"]}, {"id": 7}, {"name": None}]
    RunPod(sandbox).also_list(*(theirs | each for each in odd), None, "text", [], {})
    pod.timeout = 10
    assert [pod.up(POD), pod.up(POD | {"image": "serve:2"})] == ["create", "update"]
    pod.refresh()
    pod.destroy()
    assert sandbox.existing() == []


def test_a_fraction_of_a_vcpu_is_an_output_and_meets_only_the_floors_below_it(pod, sandbox):
    pod.up(POD)
    RunPod(sandbox).edit(pod.id, gpu={"id": "NVIDIA L4", "count": 1, "vcpuCount": 7.65, "memory": 30.5})
    pod.refresh()
    assert (pod.values["hostVcpus"], pod.values["hostMemoryGb"]) == (7.65, 30.5)
    assert [bool(pod.diff(POD | {"minVcpusPerGpu": floor})) for floor in (7, 8)] == [False, True]


@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_our_own_unreadable_pod_is_an_error_and_is_neither_lost_nor_doubled(
    pod, sandbox, monkeypatch, reply_is_lost
):
    view = pods._view
    monkeypatch.setattr(pods, "_view", lambda entry: view(entry) | {"disk": "large"})
    if reply_is_lost:
        sandbox.inject("createPod", Failure.DROP_AFTER)
    for step in (lambda: pod.up(POD), lambda: pod.up(POD), pod.refresh):
        with pytest.raises(FailedError, match=r"cannot be read at disk.*upgrade"):
            step()
    assert list(RunPod(sandbox).pods()) == [pod.id]
    pod.destroy()
    assert sandbox.existing() == []
