"""Room on an endpoint. SageMaker starts new copies before it stops old ones, so a full one must borrow."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pulumi_accelerators.provider.errors import CloudError, StoppedError, TransientError
from pulumi_accelerators.targets.sagemaker.cloud import instances, tags
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind
from pulumi_accelerators.targets.sagemaker.cloud.inputs import WHOLE
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange, Json, batch

# An endpoint's components are changed side by side, and must not each count on the same free slot.
_turns: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
# A list gives no counts, and describing every component for each change would take quadratic time.
_counted: dict[tuple[object, ...], dict[str, int]] = {}
# A list may lag behind what this run has done to these.
_updated: set[str] = set()


def partition_of(component: Json) -> str | None:
    needs = component.get("Specification", {}).get("ComputeResourceRequirements", {})
    return needs.get("AcceleratorPartitionType", "").removeprefix("mig-") or None


def _slots_taken(component: Json) -> int:
    counts = component.get("RuntimeConfig", {})
    desired: int = counts.get("DesiredCopyCount", 0)
    current: int = counts.get("CurrentCopyCount", 0)
    if component["InferenceComponentStatus"] == "Failed":
        return current
    rolling = component["InferenceComponentStatus"] == "Updating" and desired == current
    return desired + batch(desired) if rolling else max(desired, current)


def _taken_by(aws: Aws, summary: Json) -> dict[str, int]:
    name, status = summary["InferenceComponentName"], summary["InferenceComponentStatus"]
    version = summary["InferenceComponentArn"], summary["LastModifiedTime"], status
    # Counts move only in an update.
    if version not in _counted or status == "Updating" or name in _updated:
        component = aws.describe(Kind.COMPONENT, name)
        _counted[version] = {partition_of(component) or WHOLE: _slots_taken(component)} if component else {}
    return _counted[version]


@dataclass(frozen=True)
class EndpointCapacity:
    aws: Aws
    endpoint: str
    slots: Mapping[str, int]
    """The copies that one instance holds, by profile. Without them, nothing is borrowed."""

    def instances_needed(self, more: Mapping[str, int] = {}, without: Collection[str] = ()) -> int:
        """For the copies that are on the endpoint, but for those of the components in `without`."""
        taken = Counter(more)
        for summary in self.aws.listed(Kind.COMPONENT, EndpointNameEquals=self.endpoint):
            if summary["InferenceComponentName"] not in without:
                taken.update(_taken_by(self.aws, summary))
        return max((math.ceil(taken[kind] / count) for kind, count in self.slots.items()), default=0)

    @contextmanager
    def held(self, partition: str | None, copies: int, updating: str | None = None) -> Iterator[Json]:
        """Gives the endpoint, with room for that many more copies. Ask for them inside the block."""
        with self._turn():
            if updating:
                _updated.add(updating)
            endpoint = instances.serving(self.aws, self.endpoint)
            size, more = instances.size_of(instances.variant_of(endpoint)), {partition or WHOLE: copies}
            if self.slots and copies > 0 and self.instances_needed(more) > size.high:
                # What others have borrowed is free again once they have finished.
                instances.quiet_components(self.aws, self.endpoint)
                if (needed := self.instances_needed(more)) > size.high:
                    self._borrow(endpoint, size, needed)
            yield endpoint

    @contextmanager
    def returned_on_failure(self) -> Iterator[None]:
        """The trim gives back what was borrowed, but it does not run after a failure."""
        try:
            yield
        except (StoppedError, TransientError):
            raise
        except CloudError:
            try:
                self._give_back()
            except CloudError as error:
                self.aws.call.warn(f"endpoint {self.endpoint} may keep borrowed instances for now: {error}")
            raise

    def _borrow(self, endpoint: Json, size: InstanceRange, needed: int) -> None:
        self.aws.call.log("info", f"raising endpoint {self.endpoint} to {needed} instances, to make room")
        if tags.BORROWED_FROM not in self.aws.tags(endpoint["EndpointArn"]):
            self.aws.retag(endpoint["EndpointArn"], {tags.BORROWED_FROM: str(size.high)})
        try:
            instances.reshape(
                self.aws, self.endpoint, InstanceRange(size.low if size.varies else needed, needed)
            )
        except StoppedError:
            raise
        except CloudError as error:
            raise CloudError(
                f"the endpoint is full, and this change needs {needed} instances. {error}"
            ) from error

    def _give_back(self) -> None:
        with self._turn():
            endpoint = self.aws.describe(Kind.ENDPOINT, self.endpoint) if self.slots else None
            before = endpoint and self.aws.tags(endpoint["EndpointArn"]).get(tags.BORROWED_FROM)
            if before:
                instances.quiet_components(self.aws, self.endpoint)
                size = instances.size_of(instances.variant_of(instances.serving(self.aws, self.endpoint)))
                high = min(size.high, max(int(before), self.instances_needed()))
                instances.reshape(self.aws, self.endpoint, InstanceRange(min(size.low, high), high))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        turn = _turns[self.aws.region, self.endpoint]
        self.aws.call.wait(
            f"other changes to endpoint {self.endpoint}", lambda: turn.acquire(timeout=1), every=0.1
        )
        try:
            yield
        finally:
            turn.release()
