"""The errors of cloud calls. Each cloud client translates its SDK's errors into these."""

from pulumi_accelerators.provider.values import PropertyMap


class CloudError(Exception):
    """A failure that a retry will not fix. Users see the message as is, so it names the cause and the fix."""


class TransientError(CloudError):
    """The cloud was busy or throttled the request. It was not carried out, and can be sent again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnclearError(TransientError):
    """A request ended in a 5xx, a timeout or a dropped connection, so it may have been carried out."""


class BrokenError(CloudError):
    """The object can never become ready, so the next `pulumi up` replaces it."""


class StoppedError(CloudError):
    """The user pressed Ctrl-C, or the time allowed ran out."""


class FailedError(Exception):
    """An operation failed. The message holds no secret. With `id`, the object exists and has `state`."""

    def __init__(self, message: str, id: str | None = None, state: PropertyMap | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.state = state or {}
