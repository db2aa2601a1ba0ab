"""The interface of a resource type. `operations` implements Pulumi's provider protocol on top of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.provider.values import PropertyMap
from pulumi_accelerators.rollout.change import Change

In = TypeVar("In", bound=Properties)
Out = TypeVar("Out", bound=Properties)


@dataclass(frozen=True)
class Live(Generic[In, Out]):
    """The current state of a cloud object, limited to the fields that this package manages."""

    inputs: In
    outputs: Out


class Lifecycle(ABC, Generic[In, Out]):
    """The operations of one resource type. A target lists an instance of each in `lifecycles.LIFECYCLES`.

    A subclass's docstring becomes the resource's description in the Pulumi schema.

    A create resumes an object that `unfinished` finds, or else calls `start`. It then calls `update` with no
    old inputs. A failure after the object has an id leaves it in state as partly created, and the next
    `pulumi up` calls `update` again.

    Methods raise `IntentError` for wrong input and `CloudError` for any other failure. They run concurrently
    in threads. Every request goes through `call.retry` or `call.wait`, except the create request in `start`.
    """

    token: ClassVar[str]
    """The Pulumi type token, of the form `accelerators:<target>:<Type>`."""
    inputs: type[In]
    outputs: type[Out]
    """State holds inputs and outputs in one map, so they must share no name, and none is `id` or `urn`."""
    timeout: ClassVar[float] = 3600
    """The seconds allowed for a create, update or delete, unless `custom_timeouts` says otherwise."""
    resends_unclear: ClassVar[bool] = True
    """Whether `start` is retried after `UnclearError`. That is safe only if the cloud refuses duplicates."""
    constraints: ClassVar[tuple[str, ...]] = ()
    """The camelCase names of inputs that lack `REPLACES`, but for which `review` may still replace."""

    def check(self, call: Call, inputs: In) -> None:
        """Rejects during a preview the inputs that the cloud would reject.

        `call.unknown` names the inputs that are not known yet, and `call.offline` rules out cloud calls.
        """

    def complete(self, call: Call, old: In | None, new: In) -> In:
        """Adds computed inputs once all inputs are known. `old` is None on a create or forced replacement."""
        return new

    def has_repeatable_check(self, news: PropertyMap) -> bool:
        """Whether a check depends only on the new and the old inputs. They then need a `settled` field."""
        return False

    def review(
        self, call: Call, old: In, new: In, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        """Adjusts the diff derived from the input model, for rules that depend on the values."""
        return changes

    def disruptions(self, old: In, new: In | None, changes: Sequence[PropertyChange]) -> Sequence[Change]:
        """Returns the effects of this step on running workloads. `new` is None for a deletion.

        Previews show them as warnings. The report also calls this method, without cloud access, so it must be
        pure.
        """
        return ()

    def unfinished(self, call: Call, inputs: In) -> Sequence[str]:
        """Returns the ids of objects that have the ownership mark `call.mark` and the unfinished flag.

        `start` sets the flag. Nothing else distinguishes an interrupted create from an object that is already
        in state.
        """
        return ()

    @abstractmethod
    def start(self, call: Call, inputs: In) -> str:
        """Sends one create request, with `call.mark` and the unfinished flag, and returns without waiting."""

    @abstractmethod
    def update(self, call: Call, id: str, old: In | None, new: In) -> Out:
        """Makes the object match `new`, waits until it is ready, and clears the unfinished flag.

        The update starts from the object's live state and not from `old`, since an earlier attempt may have
        stopped halfway. `old` is None until the create has finished.
        """

    @abstractmethod
    def read(self, call: Call, id: str, known: In | None) -> Live[In, Out] | None:
        """Returns the object's live state, or None if the object no longer exists.

        `known` holds the inputs in state, which supply the values that the cloud does not return. It is None
        during an import.
        """

    @abstractmethod
    def delete(self, call: Call, id: str, inputs: In) -> None:
        """Deletes the object and waits until it is gone. An object that is already gone is not an error."""


class Nothing(Properties):
    """The outputs of a resource that has none besides its inputs."""


class Record(Lifecycle[In, Out]):
    """A resource that lives in state alone. Its `update` may still act on other objects."""

    def start(self, call: Call, inputs: In) -> str:
        return call.mark

    def update(self, call: Call, id: str, old: In | None, new: In) -> Out:
        return self.outputs()

    def read(self, call: Call, id: str, known: In | None) -> Live[In, Out] | None:
        return Live(known, self.outputs()) if known else None

    def delete(self, call: Call, id: str, inputs: In) -> None:
        """Does nothing, since the resource has no cloud object to delete."""
