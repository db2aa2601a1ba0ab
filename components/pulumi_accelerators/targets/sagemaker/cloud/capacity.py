"""Makes room on an endpoint for more copies of an inference component.

SageMaker starts new copies before it stops old ones. So a full endpoint borrows instances: it is scaled up
for the change, and scaled back down by the trim or after a failure.
"""

import math
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import CloudError, StoppedError, TransientError
from pulumi_accelerators.targets.sagemaker.cloud import instances, tags
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind
from pulumi_accelerators.targets.sagemaker.cloud.inputs import WHOLE
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange, Json, batch


def partition_of(component: Json) -> str | None:
    needs = component.get("Specification", {}).get("ComputeResourceRequirements", {})
    return needs.get("AcceleratorPartitionType", "").removeprefix("mig-") or None


def _slots_taken(component: Json) -> int:
    if "BaseInferenceComponentName" in component.get("Specification", {}):
        # An adapter runs inside the copies of its base component.
        return 0
    counts = component.get("RuntimeConfig", {})
    desired: int = counts.get("DesiredCopyCount", 0)
    current: int = counts.get("CurrentCopyCount", 0)
    if component.get("InferenceComponentStatus") == "Failed":
        return current
    rolling = component.get("InferenceComponentStatus") == "Updating" and desired == current
    return desired + batch(desired) if rolling else max(desired, current)


class _SlotUsage:
    """What one provider instance knows about the slots in use on its endpoints."""

    def __init__(self, call: Call) -> None:
        self._locks: dict[tuple[str, str], threading.Lock] = {}
        self._counts: dict[tuple[object, ...], dict[str, int]] = {}
        self._updated: set[tuple[str, str]] = set()

    def lock(self, region: str, endpoint: str) -> threading.Lock:
        """Keeps components that are changed in parallel from counting on the same free slot."""
        return self._locks.setdefault((region, endpoint), threading.Lock())

    def mark_updated(self, region: str, component: str) -> None:
        """Stops caching a component's count, since the list may lag behind this run's update of it."""
        self._updated.add((region, component))

    def taken_by(self, aws: Aws, summary: Json) -> dict[str, int]:
        """The slots that a listed component takes, by profile.

        The list gives no copy counts, and describing every component for each change would take quadratic
        time. Counts change only during an update, so they are cached for each version of a component.
        """
        name, status = summary["InferenceComponentName"], summary.get("InferenceComponentStatus")
        version = summary["InferenceComponentArn"], summary["LastModifiedTime"], status
        if version not in self._counts or status == "Updating" or (aws.region, name) in self._updated:
            found = aws.describe(Kind.COMPONENT, name)
            self._counts[version] = {partition_of(found) or WHOLE: _slots_taken(found)} if found else {}
        return self._counts[version]


@dataclass(frozen=True)
class EndpointCapacity:
    aws: Aws
    endpoint: str
    slots: Mapping[str, int]
    """The copies that one instance holds, by profile. If this is empty, no instance is borrowed."""

    @property
    def _usage(self) -> _SlotUsage:
        return self.aws.call.shared(_SlotUsage)

    def instances_needed(self, more: Mapping[str, int] = {}, without: Collection[str] = ()) -> int:
        """The instances that hold the endpoint's copies and `more`, less the components in `without`."""
        taken = Counter(more)
        for summary in self.aws.listed(Kind.COMPONENT, EndpointNameEquals=self.endpoint):
            if summary["InferenceComponentName"] not in without:
                taken.update(self._usage.taken_by(self.aws, summary))
        return max((math.ceil(taken[kind] / count) for kind, count in self.slots.items()), default=0)

    @contextmanager
    def held(self, partition: str | None, copies: int, updating: str | None = None) -> Iterator[Json]:
        """Locks the endpoint, makes room for `copies` more, and describes it. Add them inside the block."""
        with self._locked():
            if updating:
                self._usage.mark_updated(self.aws.region, updating)
            endpoint = instances.serving(self.aws, self.endpoint)
            size, more = instances.size_of(instances.variant_of(endpoint)), {partition or WHOLE: copies}
            if self.slots and copies > 0 and self.instances_needed(more) > size.high:
                # The extra slots of other components' rolling updates are free again once those end.
                instances.quiet_components(self.aws, self.endpoint)
                if (needed := self.instances_needed(more)) > size.high:
                    self._borrow(endpoint, size, needed)
            yield endpoint

    @contextmanager
    def returned_on_failure(self) -> Iterator[None]:
        """Gives back borrowed instances if the block fails, because the trim does not run then."""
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
            instances.reshape(self.aws, self.endpoint, size.raised_to(needed))
        except StoppedError:
            raise
        except CloudError as error:
            raise CloudError(
                f"the endpoint is full, and this change needs {needed} instances. {error}"
            ) from error

    def _give_back(self) -> None:
        with self._locked():
            endpoint = self.aws.describe(Kind.ENDPOINT, self.endpoint) if self.slots else None
            before = endpoint and self.aws.tags(endpoint["EndpointArn"]).get(tags.BORROWED_FROM)
            if before:
                instances.quiet_components(self.aws, self.endpoint)
                size = instances.size_of(instances.variant_of(instances.serving(self.aws, self.endpoint)))
                high = min(size.high, max(int(before), self.instances_needed()))
                instances.reshape(self.aws, self.endpoint, InstanceRange(min(size.low, high), high))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = self._usage.lock(self.aws.region, self.endpoint)
        self.aws.call.wait(
            f"other changes to endpoint {self.endpoint}", lambda: lock.acquire(timeout=1), every=0.1
        )
        try:
            yield
        finally:
            lock.release()
