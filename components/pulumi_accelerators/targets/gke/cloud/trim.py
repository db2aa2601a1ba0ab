"""The last step of a rollout, which shrinks a component's pools once everything else has grown."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.provider.lifecycle import Live, Nothing, Record
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.provider.resource import Resource
from pulumi_accelerators.targets.gke.cloud import observed
from pulumi_accelerators.targets.gke.cloud.inputs import NodeRange
from pulumi_accelerators.targets.gke.cloud.updating import at_rest, connect, in_motion, no_smaller, resize

_AT_ONCE = 16


class TrimmedPool(NodeRange):
    pool: str = Field(description="The node pool's id.")


class TrimInputs(Properties):
    revision: int = Field(description="The plan's revision.")
    pools: dict[str, TrimmedPool] = Field({}, description="The planned size of each pool.")


class TrimLifecycle(Record[TrimInputs, Nothing]):
    """Brings a component's node pools down to their planned size. GkeNodePools registers it itself."""

    token = "accelerators:gke:Trim"
    inputs = TrimInputs
    outputs = Nothing
    timeout = 7200

    def review(
        self, call: Call, old: TrimInputs, new: TrimInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        # The sizes say more than the revision does.
        return [change for change in changes if change.path != ("revision",)] or changes

    def update(self, call: Call, id: str, old: TrimInputs | None, new: TrimInputs) -> Nothing:
        def shrink(wanted: TrimmedPool) -> None:
            client = connect(call)
            try:
                if (pool := at_rest(call, client, wanted.pool)) is not None:
                    resize(client, wanted.pool, pool, wanted, shrink=True)
            except CloudError as error:
                raise CloudError(f"{wanted.pool}: {error}") from error

        # Draining a node can take an hour, and one pool's trouble must not keep the others billing.
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            steps = [threads.submit(shrink, wanted) for wanted in new.pools.values()]
        for step in steps:
            step.result()
        return Nothing()

    def read(self, call: Call, id: str, known: TrimInputs | None) -> Live[TrimInputs, Nothing] | None:
        """A pool that was enlarged outside is drift here too, since only this resource shrinks it."""
        if known is None:
            return None
        pools = {}
        for name, wanted in known.pools.items():
            client = connect(call)
            pool = client.pool(wanted.pool)
            if pool is not None and not in_motion(pool):
                size = no_smaller(observed.size_of(pool, client.groups(pool)), wanted)
                pools[name] = wanted.model_copy(update=dict(size))
        return Live(known.model_copy(update={"pools": known.pools | pools}), Nothing())


class Trim(Resource):
    lifecycle = TrimLifecycle
