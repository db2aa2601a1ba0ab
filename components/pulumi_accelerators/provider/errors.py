"""How a call to a cloud can go wrong. Each client turns its SDK's errors into these."""


class CloudError(Exception):
    """Trying again will not help. The message is shown as it is, so it names the cause and the next step."""


class TransientError(CloudError):
    """Busy or throttled. The request was not carried out, and can be sent again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnclearError(TransientError):
    """A 5xx, a timeout or a dropped connection. The request may have been carried out."""


class BrokenError(CloudError):
    """The object can never become ready, so the next `pulumi up` replaces it."""


class StoppedError(CloudError):
    """The user pressed Ctrl-C, or the time allowed ran out."""
