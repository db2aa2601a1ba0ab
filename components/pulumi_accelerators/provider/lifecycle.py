"""What a resource type provides. `operations` builds Pulumi's protocol on top of it, once."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.rollout.change import Change

In = TypeVar("In", bound=Properties)
Out = TypeVar("Out", bound=Properties)


@dataclass(frozen=True)
class Live(Generic[In, Out]):
    """An object as the cloud has it, in the terms of the fields that we own."""

    inputs: In
    outputs: Out


class Lifecycle(ABC, Generic[In, Out]):
    """One resource type. A target lists an instance of each in `resources.LIFECYCLES`.

    A subclass's docstring is its description in the schema.

    A create is `unfinished`, or else `start`, and then `update` with no old inputs. Whatever fails after
    the object has an id leaves it in state as partly created, and the next `up` calls `update` again.

    Methods raise `IntentError` for wrong input and `CloudError` for the rest. They run in threads, side by
    side, and send each request through `call.retry` or `call.wait`, but for the one in `start`.
    """

    token: ClassVar[str]
    """`accelerators:<target>:<Type>`."""
    inputs: type[In]
    outputs: type[Out]
    """State holds inputs and outputs side by side, so they share no name, and none is `id` or `urn`."""
    timeout: ClassVar[float] = 3600
    """Seconds for a create, update or delete, unless `custom_timeouts` says otherwise."""
    resends_unclear: ClassVar[bool] = True
    """Whether `start` may be sent again after an unclear reply: only if the cloud refuses a name twice."""
    constraints: ClassVar[tuple[str, ...]] = ()
    """The wire names of inputs without `REPLACES` for which `review` may all the same replace the object."""

    def check(self, call: Call, inputs: In) -> None:
        """Refuses at preview what the cloud would refuse. See `call.unknown` and `call.offline`."""

    def complete(self, call: Call, old: In | None, new: In) -> In:
        """Adds computed inputs, once all are known. `old` is None on a create or a forced replacement."""
        return new

    def review(
        self, call: Call, old: In, new: In, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        """Corrects the diff that the model gives, where a rule depends on values."""
        return changes

    def disruptions(self, old: In, new: In | None, changes: Sequence[PropertyChange]) -> Sequence[Change]:
        """What this step does to running work. `new` is None for a deletion.

        Previews show these as warnings. The report calls this too, with no cloud, so it must be pure.
        """
        return ()

    def unfinished(self, call: Call, inputs: In) -> Sequence[str]:
        """The ids of objects with `call.mark` that still carry the flag that `start` set.

        Only the flag tells a create that was cut short from an object that is live in state.
        """
        return ()

    @abstractmethod
    def start(self, call: Call, inputs: In) -> str:
        """Sends the create once, with `call.mark` and a not-finished flag, and returns the id at once."""

    @abstractmethod
    def update(self, call: Call, id: str, old: In | None, new: In) -> Out:
        """Brings the object in line with `new`, waits until it is ready, and clears the flag.

        It works from what the cloud has, not from `old`, since an earlier attempt may have got halfway.
        `old` is None until the create has finished.
        """

    @abstractmethod
    def read(self, call: Call, id: str, known: In | None) -> Live[In, Out] | None:
        """None if it is gone. `known` is None on import; else it has what the cloud does not give back."""

    @abstractmethod
    def delete(self, call: Call, id: str, inputs: In) -> None:
        """Returns once it is gone, and at once if it already was."""


class Nothing(Properties):
    """For a resource with no outputs of its own."""


class Record(Lifecycle[In, Out]):
    """A resource that lives in state alone. Its `update` may still act on other objects."""

    def start(self, call: Call, inputs: In) -> str:
        return call.mark

    def update(self, call: Call, id: str, old: In | None, new: In) -> Out:
        return self.outputs()

    def read(self, call: Call, id: str, known: In | None) -> Live[In, Out] | None:
        return Live(known, self.outputs()) if known else None

    def delete(self, call: Call, id: str, inputs: In) -> None:
        """There is nothing in a cloud to remove."""
