"""Kubernetes objects, and the parts of them that an import reads. A variable's value is never among those."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.errors import IntentError, Place, Problem
from pulumi_accelerators.targets.gke.importing.documents import Stream

M = TypeVar("M", bound=BaseModel)

ACCELERATOR = re.compile(r"nvidia\.com/mig-\d.*|.+/(v?gpu|gpu\.shared|tpu|neuron\w*|gaudi|i915)")
"""The names of resources that stand for a GPU or another accelerator."""

_QUANTITY = re.compile(
    r"\+?(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:([eE][-+]?\d{1,2})|([KMGTPE]i|[numkMGTPE]))?"
)
_FACTORS = {f"{letter}i": Decimal(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_FACTORS |= {letter: Decimal(1000) ** power for power, letter in enumerate("num kMGTPE", -3)}


def _quantity(value: object) -> Decimal:
    if not (found := _QUANTITY.fullmatch(str(value).strip())):
        raise ValueError("is not a Kubernetes quantity, such as 2, 500m or 16Gi")
    return Decimal(found[1] + (found[2] or "")) * _FACTORS[found[3] or " "]


def _as_text(value: object) -> object:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value


Quantity = Annotated[Decimal, BeforeValidator(_quantity)]
Text = Annotated[str, BeforeValidator(_as_text)]
Count = Annotated[int, Field(ge=0)]


class Part(BaseModel):
    """Unknown fields are passed over, and a field that is null counts as absent, as in Kubernetes."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        has_nulls = isinstance(data, dict) and None in data.values()
        return {key: value for key, value in data.items() if value is not None} if has_nulls else data


class Owner(Part):
    kind: str = ""
    name: str = ""
    controller: bool = False


class Metadata(Part):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    labels: dict[str, Text] = Field(default_factory=dict)
    annotations: dict[str, Any] = Field(default_factory=dict)
    owner_references: tuple[Owner, ...] = ()


class Resources(Part):
    requests: dict[str, Quantity | None] = Field(default_factory=dict)
    limits: dict[str, Quantity | None] = Field(default_factory=dict)

    @property
    def requested(self) -> dict[str, Decimal]:
        """A limit with no request is the request too."""
        stated = (*self.limits.items(), *self.requests.items())
        return {name: amount for name, amount in stated if amount is not None}


class Container(Part):
    name: str = ""
    image: str = ""
    command: tuple[Text, ...] = ()
    args: tuple[Text, ...] = ()
    resources: Resources | None = None
    restart_policy: str = ""

    @property
    def requested(self) -> dict[str, Decimal]:
        return self.resources.requested if self.resources else {}


class Expression(Part):
    key: str
    operator: str
    values: tuple[Text, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value, operator = labels.get(self.key), self.operator.lower()
        if operator in ("gt", "lt"):
            numbers = [
                int(each) for each in (value or "", *self.values[:1]) if re.fullmatch(r"[0-9]{1,18}", each)
            ]
            return len(numbers) == 2 and (
                numbers[0] > numbers[1] if operator == "gt" else numbers[0] < numbers[1]
            )
        is_in = value in self.values
        return {"in": is_in, "notin": not is_in, "exists": value is not None}.get(operator, value is None)


class Term(Part):
    match_expressions: tuple[Expression, ...] = ()


class RequiredTerms(Part):
    node_selector_terms: tuple[Term, ...] = ()


class NodeAffinity(Part):
    required_during_scheduling_ignored_during_execution: RequiredTerms | None = None


class Affinity(Part):
    node_affinity: NodeAffinity | None = None


class Taint(Part):
    """A node's taint, or a Pod's toleration."""

    key: Text = ""
    operator: str = "Equal"
    value: Text = ""
    effect: str = ""

    def tolerates(self, taint: "Taint") -> bool:
        same_value = self.operator == "Exists" or self.value == taint.value
        return self.key in ("", taint.key) and self.effect in ("", taint.effect) and same_value


class Claim(Part):
    name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Part):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    node_name: str = ""
    node_selector: dict[str, Text] = Field(default_factory=dict)
    affinity: Affinity | None = None
    tolerations: tuple[Taint, ...] = ()
    resource_claims: tuple[Claim, ...] = ()

    @property
    def terms(self) -> list[list[Expression]]:
        """The selector and the required affinity. A node must match all expressions of any one term."""
        selector = [
            Expression.model_construct(key=key, operator="In", values=(value,))
            for key, value in self.node_selector.items()
        ]
        affinity = self.affinity and self.affinity.node_affinity
        required = affinity and affinity.required_during_scheduling_ignored_during_execution
        terms = required.node_selector_terms if required else ()
        return [[*selector, *term.match_expressions] for term in terms] or [selector]

    @property
    def requested(self) -> dict[str, Decimal]:
        """As the scheduler counts: sidecars run beside the containers, and other init containers before."""
        running: dict[str, Decimal] = {}
        starting: dict[str, Decimal] = {}
        runs_on = [(each, each.restart_policy == "Always") for each in self.init_containers]
        for container, keeps_running in (*runs_on, *((each, True) for each in self.containers)):
            for name, amount in container.requested.items():
                total = running.get(name, 0) + amount
                starting[name] = max(starting.get(name, total), total)
                running |= {name: total} if keeps_running else {}
        of_pod = self.resources.requested if self.resources else {}
        return {name: amount for name, amount in (starting | of_pod).items() if amount}


class Template(Part):
    metadata: Metadata | None = None
    spec: PodSpec | None = None


@dataclass(eq=False)
class Object:
    kind: str
    data: Mapping[str, Any]
    source: str
    """The file, with the line where that is known."""

    def __post_init__(self) -> None:
        self.metadata = Metadata.model_construct()
        self.metadata = self.read(Metadata, "metadata")

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name.rstrip("-")

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}".strip()

    def at(self, *place: str) -> Any:
        """The value at a path of keys, or None."""
        value: Any = self.data
        for depth, key in enumerate(place):
            if not isinstance(value, dict | None):
                raise self.refusal(place[:depth], "should be a mapping")
            value = value and value.get(key)
        return value

    def read(self, model: type[M], *place: str) -> M:
        try:
            return model.model_validate({} if (value := self.at(*place)) is None else value)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            message = re.sub(r"^(Input |Value error, )|( or instance of \w+)$", "", first["msg"])
            raise self.refusal((*place, *first["loc"]), message.replace("tuple", "list")) from None

    def refusal(self, place: Place, message: str) -> IntentError:
        return IntentError([Problem(place, message, f"{self.source}: {self}")])


def objects_in(stream: Stream) -> Iterator[Object]:
    """With lists opened. Anything that is not an object, such as Helm's notes, has the kind `document`."""
    pending: list[tuple[object, str]] = [(each, "document") for each in reversed(stream.documents)]
    while pending:
        value, usual_kind = pending.pop()
        data = {"items": value, "kind": "List"} if isinstance(value, list) else value
        data = data if isinstance(data, dict) else {}
        kind = data["kind"] if isinstance(data.get("kind"), str) else usual_kind
        if (
            kind.endswith("List")
            and isinstance(items := data.get("items") or [], list)
            and "spec" not in data
        ):
            # The API server leaves out the kind of a typed list's items.
            pending += [(each, kind.removesuffix("List") or "document") for each in reversed(items)]
        else:
            yield Object(kind, data, stream.source(value))


def asks_for_accelerators(data: Mapping[str, Any]) -> bool:
    """Whether any part of an object of any kind requests an accelerator, or claims a device."""
    pending: list[Any] = [value for key, value in data.items() if key not in ("metadata", "status", "data")]
    while pending:
        value = pending.pop()
        if type(value) is list:
            pending += value
        elif type(value) is dict:
            for key, item in value.items():
                if type(item) in (dict, list):
                    if key == "resourceClaims" and item:
                        return True
                    pending += () if key in ("env", "nodeSelector", "labels", "annotations") else (item,)
                elif item not in (None, 0, "0") and _names_accelerator(key, item):
                    return True
    return False


def _names_accelerator(key: object, value: object) -> bool:
    """Some operators take the resource's name as a value, or a number under `gpu`."""
    name = value if key in ("name", "resourceName", "gpuResourceName") else key
    return key in ("gpu", "gpus") or (
        isinstance(name, str) and "/" in name and bool(ACCELERATOR.fullmatch(name))
    )
