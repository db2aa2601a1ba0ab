"""Creates a cloud object exactly once, even if earlier attempts failed or were interrupted."""

from collections.abc import Collection

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import changes
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.provider.lifecycle import In, Lifecycle, Out

# A cloud's list call may not show a new object at once, so the search for it is repeated after these waits.
_SECONDS_BETWEEN_POLLS = (2, 5, 10)


class LeftBehindError(CloudError):
    """The create request failed, but the cloud object exists all the same."""

    def __init__(self, id: str, cause: CloudError) -> None:
        super().__init__(str(cause))
        self.id = id


def obtain(lifecycle: Lifecycle[In, Out], call: Call, inputs: In, in_state: Collection[str]) -> str:
    """Returns the id of an object whose creation was interrupted, or else creates a new object.

    The ids in `in_state` already belong to the stack's state, and are never returned.
    """

    def orphans() -> list[str]:
        return sorted(id for id in lifecycle.unfinished(call, inputs) if id not in in_state)

    def attempt() -> str:
        try:
            return lifecycle.start(call, inputs)
        except UnclearError as error:
            for seconds in (*_SECONDS_BETWEEN_POLLS, None):
                if found := orphans():
                    return _single_id(found)
                if seconds:
                    call.pause(seconds, f"looking for what the create made after: {error}")
            if lifecycle.resends_unclear:
                raise
            raise CloudError(
                f"{error}. Nothing with the mark {call.mark} has appeared, and the create was not sent "
                "twice. Run `pulumi up` again: it looks once more before it creates"
            ) from error
        except TransientError:
            raise
        except CloudError as error:
            try:
                found = orphans()
            except CloudError:
                raise error from None
            if found:
                raise LeftBehindError(_single_id(found), error) from error
            raise

    if found := orphans():
        id = _single_id(found)
        live = lifecycle.read(call, id, inputs)
        if live and not any(
            c.replaces for c in lifecycle.review(call, live.inputs, inputs, changes(live.inputs, inputs))
        ):
            call.log("info", f"carrying on with {id}, which an earlier run began to create")
            return id
        call.log("info", f"removing {id}, which an earlier run began to create with other settings")
        lifecycle.delete(call, id, live.inputs if live else inputs)
    return call.retry(attempt)


def _single_id(ids: list[str]) -> str:
    if len(ids) > 1:
        raise CloudError(
            f"several unfinished objects carry this resource's mark: {', '.join(ids)}. "
            "Delete those that you do not want, and run `pulumi up` again"
        )
    return ids[0]
