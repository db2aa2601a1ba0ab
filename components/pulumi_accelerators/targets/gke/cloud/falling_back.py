"""The update of a pool that has fallbacks. Every step starts from the live pools, so any can be repeated."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.gke.cloud import serving, updating, zones
from pulumi_accelerators.targets.gke.cloud.choices import Choice, choices_of, inputs_of, size_beside, sizes
from pulumi_accelerators.targets.gke.cloud.creation import replaced_pools, send_create
from pulumi_accelerators.targets.gke.cloud.inputs import (
    GVISOR_KEY,
    HAS_FALLBACKS_LABEL,
    NodeRange,
    PoolInputs,
    PoolOutputs,
)
from pulumi_accelerators.targets.gke.cloud.requests import Body
from pulumi_accelerators.targets.gke.cloud.shortage import ShortageError, failure, is_shortage
from pulumi_accelerators.targets.gke.cloud.siblings import Sibling, Siblings
from pulumi_accelerators.targets.gke.fields import pool_name
from pulumi_accelerators.targets.gke.planning.quota import quota_name

if TYPE_CHECKING:
    from pulumi_accelerators.targets.gke.cloud.client import Client


class FallbackUpdate:
    """`old` is None until the create has finished."""

    def __init__(
        self, call: Call, client: "Client", id: str, old: PoolInputs | None, new: PoolInputs
    ) -> None:
        self._call, self._client, self._id, self._old, self._new = call, client, id, old, new
        self._name = pool_name(id)
        self._pools = Siblings(call, client, id, new, serving.names_in(call.outputs))
        self._former = choices_of(old, self._name) if old else []
        self._failures: dict[Choice, str] = {}

    def run(self) -> PoolOutputs:
        pools, new = self._pools, self._new
        self._prepare()
        autoscaled = self._autoscaled_nodes()
        if self._old and serving.goes_back(self._old, new):
            self._go_back(autoscaled)
        self._hold_guarantee()
        division = pools.division()
        for choice, size in sizes(pools.choices, division).items():
            self._set_up(choice, size)
        leaving = [name for name in pools.live if pools.gives_way(name, division)]
        if autoscaled and (leaving or self._old is None):
            pools.top_up(autoscaled)
        # A planned pool leaves this to its component's `Trim`. Other workloads may be leaving its nodes.
        if not new.planned or self._old is None:
            pools.trim()
        outputs = serving.outputs_of(pools, new, division)
        self._reconfigure()
        if self._failures:
            self._call.warn(f"{serving.in_words(outputs)}, since these could not be had:{self._tried()}")
        return outputs

    def _prepare(self) -> None:
        """Lets what an interrupted run began come to its end, and gives each pool its zones."""
        pools = self._pools
        pools.wait_for_rest()
        first = pools.live.get(self._name)
        if first and HAS_FALLBACKS_LABEL not in first.pool.config.labels:
            labels: Body = {key: text for key, text in first.pool.config.labels.items() if key != GVISOR_KEY}
            fields: Body = {"labels": {"labels": labels | {HAS_FALLBACKS_LABEL: "true"}}}
            self._client.change("update_node_pool", first.id, fields, "set the labels")
        had = {each.name: inputs_of(self._old, each, self._name).zones for each in self._former if self._old}
        for choice in pools.choices:
            if each := pools.live.get(choice.name):
                wanted, present = self._inputs(choice).zones, each.pool.locations
                pool = zones.set_zones(
                    self._client,
                    each.id,
                    each.pool,
                    wanted,
                    had.get(choice.name, present),
                    each.size.node_count,
                )
                zones.settle(self._call, self._client, pool, each.size.node_count)
                pools.reread(choice.name)

    def _autoscaled_nodes(self) -> Fraction:
        """What the autoscaler has made of this pool, or of the one that it replaces."""
        if self._new.max_node_count is None:
            return Fraction(0)
        if self._old:
            return self._pools.autoscaled_nodes(self._former)
        replaced = replaced_pools(self._call, self._client, self._new) - {self._id}
        others = (Siblings(self._call, self._client, id, self._new) for id in replaced)
        return max((each.autoscaled_nodes() for each in others), default=Fraction(0))

    def _go_back(self, autoscaled: Fraction) -> None:
        """Brings the first choice up whole, or else leaves it as it was."""
        first, division = self._pools.choices[0], self._pools.division()
        if list(division.nodes) != [first]:
            nodes = 0 if self._new.flex_start else min(math.ceil(autoscaled), first.size.ceiling)
            self._try(first, first.size, max(nodes, first.size.node_count), keep_part=False)

    def _hold_guarantee(self) -> None:
        """Grows the choice in use, then each later one, and then each earlier one, until one succeeds."""
        pools = self._pools
        choices, division = pools.choices, pools.division()
        in_use = division.nodes or [each for each in choices if each.name in pools.in_use & pools.live.keys()]
        start = max(map(choices.index, in_use), default=0)
        for choice in (*choices[start:], *choices[:start]):
            if not division.missing:
                return
            size = size_beside(choice, {each: n for each, n in division.nodes.items() if each != choice})
            if choice not in self._failures and self._try(choice, size, size.node_count, keep_part=True):
                pools.in_use.add(choice.name)
            division = pools.division()
        if division.missing:
            raise CloudError(
                f"no choice of machine could be had:{self._tried()}\n"
                "Try again later, or allow more zones, accelerators or capacity types"
            )

    def _try(self, choice: Choice, size: NodeRange, nodes: int, *, keep_part: bool) -> bool:
        """False after a shortage. The pool then asks for no node that it does not have."""
        before, pools = self._pools.live.get(choice.name), self._pools
        try:
            sibling = self._with_room(choice, size)
            zones.fill(self._call, self._client, sibling.id, sibling.pool, nodes)
        except ShortageError as error:
            self._note_failure(choice, error)
            self._withdraw(choice.name, before, keep_part=keep_part)
            return False
        pools.reread(choice.name)
        return True

    def _withdraw(self, name: str, before: Sibling | None, *, keep_part: bool) -> None:
        if (now := self._pools.reread(name)) is None:
            return
        nodes = now.running if keep_part else before.running if before else 0
        floor = nodes if keep_part or not before else before.held
        ceiling = before.size.max_node_count if before else None
        # An empty pool stays only if it was meant to be empty, and to autoscale.
        if not nodes and not (before and ceiling and not before.size.node_count):
            self._pools.delete(name)
            return
        size = NodeRange(node_count=floor, max_node_count=ceiling and max(ceiling, nodes))
        updating.set_bounds(self._client, now.id, now.pool, size, any_zone=now.spans_zones)
        zones.reduce(self._client, now.id, now.pool, nodes)
        self._pools.reread(name)

    def _set_up(self, choice: Choice, size: NodeRange) -> None:
        """Gives a pool in use its ceiling, or creates a standby pool. One that is refused is done without."""
        try:
            self._with_room(choice, size)
        except ShortageError as error:
            self._note_failure(choice, error)
            self._withdraw(choice.name, None, keep_part=True)

    def _with_room(self, choice: Choice, size: NodeRange) -> Sibling:
        """Creates the choice's pool, or raises its bounds."""
        inputs = self._inputs(choice, size)
        if (sibling := self._pools.live.get(choice.name)) is None:
            return self._create(choice.name, inputs)
        if self._old is None:
            updating.refuse_broken(sibling.pool)
        updating.raise_bounds(self._client, sibling.id, sibling.pool, size, any_zone=bool(inputs.any_zone))
        return self._pools.reread(choice.name) or sibling

    def _create(self, name: str, inputs: PoolInputs) -> Sibling:
        call, client, unfinished = self._call, self._client, self._old is None
        operation = call.retry(lambda: send_create(call, client, inputs, name, unfinished=unfinished))
        cause = operation and client.outcome(self._pools.path(name), operation, f"create the pool {name}")
        if (sibling := self._pools.reread(name)) is None:
            raise failure(f"GKE failed to create the pool: {cause or 'it is gone'}")
        said, lacks_stock = updating.error_of(sibling.pool)
        if lacks_stock or (cause and is_shortage(cause)):
            if not sibling.running:
                raise ShortageError(said if lacks_stock else cause)
        elif cause or sibling.pool.status.name == "ERROR":
            if unfinished:
                raise BrokenError(f"GKE failed to create the pool {name}: {cause or said}")
            self._pools.delete(name)
            raise CloudError(f"GKE failed to create the pool {name}: {cause or said}")
        return sibling

    def _reconfigure(self) -> None:
        call, client = self._call, self._client
        for choice in self._pools.choices:
            id = self._pools.path(choice.name)
            if choice.name in self._pools.live and (pool := client.pool(id)):
                inputs = self._inputs(choice)
                if self._old and not choice.fallback:
                    updating.keep_autoscaled_slots(call, client, id, pool, self._old, inputs)
                updating.reconfigure(client, id, pool, self._old, inputs)

    def _inputs(self, choice: Choice, size: NodeRange | None = None) -> PoolInputs:
        inputs = inputs_of(self._new, choice, self._name, size)
        if choice.fallback:
            return inputs
        return inputs.model_copy(update={"labels": inputs.labels | {HAS_FALLBACKS_LABEL: "true"}})

    def _note_failure(self, choice: Choice, error: ShortageError) -> None:
        inputs = self._inputs(choice)
        capacity = serving.capacity_of(inputs)
        said = f"{inputs.machine_type} ({capacity}) in {', '.join(inputs.zones)}: {error}"
        if error.over_quota and inputs.accelerator_type:
            said += f" The console calls its quota {quota_name(inputs.accelerator_type, capacity)}."
        self._failures.setdefault(choice, said)

    def _tried(self) -> str:
        return "".join(f"\n- {said}" for said in self._failures.values())
