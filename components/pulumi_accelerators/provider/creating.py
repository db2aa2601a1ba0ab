"""Gets an object made exactly once, whatever became of earlier attempts."""

from collections.abc import Collection

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import changes
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.provider.lifecycle import In, Lifecycle, Out

# A list may lag behind a create.
_SECONDS_BETWEEN_LOOKS = (2, 5, 10)


class LeftBehindError(CloudError):
    """The create failed, and yet the object exists."""

    def __init__(self, id: str, cause: CloudError) -> None:
        super().__init__(str(cause))
        self.id = id


def obtain(kind: Lifecycle[In, Out], call: Call, inputs: In, in_state: Collection[str]) -> str:
    """The id of a create of ours that was cut short, or else of a new one. Never one of `in_state`."""

    def strays() -> list[str]:
        return sorted(id for id in kind.unfinished(call, inputs) if id not in in_state)

    def attempt() -> str:
        try:
            return kind.start(call, inputs)
        except UnclearError as error:
            for seconds in (*_SECONDS_BETWEEN_LOOKS, None):
                if found := strays():
                    return _only(found)
                if seconds:
                    call.pause(seconds, f"looking for what the create made after: {error}")
            if kind.resends_unclear:
                raise
            raise CloudError(
                f"{error}. Nothing with the mark {call.mark} has appeared, and the create was not sent "
                "twice. Run `pulumi up` again: it looks once more before it creates"
            ) from error
        except TransientError:
            raise
        except CloudError as error:
            try:
                found = strays()
            except CloudError:
                raise error from None
            if found:
                raise LeftBehindError(_only(found), error) from error
            raise

    if found := strays():
        id = _only(found)
        live = kind.read(call, id, inputs)
        if live and not any(
            c.replaces for c in kind.review(call, live.inputs, inputs, changes(live.inputs, inputs))
        ):
            call.log("info", f"carrying on with {id}, which an earlier run began to create")
            return id
        call.log("info", f"removing {id}, which an earlier run began to create with other settings")
        kind.delete(call, id, live.inputs if live else inputs)
    return call.retry(attempt)


def _only(ids: list[str]) -> str:
    if len(ids) > 1:
        raise CloudError(
            f"several unfinished objects carry this resource's mark: {', '.join(ids)}. "
            "Delete those that you do not want, and run `pulumi up` again"
        )
    return ids[0]
