"""RunPod's REST API v2. Each method sends its request once, or raises one of the provider's errors."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from pydantic import JsonValue, ValidationError

from pulumi_accelerators import __version__
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.runpod.cloud.replies import (
    CpuTypes,
    ErrorReply,
    GpuTypes,
    LivePod,
    PodPage,
    Reply,
)

if TYPE_CHECKING:
    import httpx

R = TypeVar("R", bound=Reply)

API = "https://api.runpod.io"
_TIMEOUT_SECONDS = 60
_MAX_CONNECTIONS = 20
_SOLD_OUT = (
    "no longer any instances available",
    "no instances currently available",
    "does not have the resources to deploy",
)
_ADVICE = {
    401: "Check RUNPOD_API_KEY, or the provider's runpod_api_key",
    402: "Add credit to the RunPod account",
    403: "Check the API key's permissions",
    413: "Shorten env or the command",
}


class RefusedError(CloudError):
    """A refusal that came from RunPod's API, and not from a proxy in front of it."""

    def __init__(self, status: int, detail: str) -> None:
        advice = f". {_ADVICE[status]}" if status in _ADVICE else ""
        super().__init__(f"RunPod answered {status}: {detail.rstrip('.')}{advice}")
        self.status = status
        self.detail = detail

    @property
    def sold_out(self) -> bool:
        """Whether RunPod has no capacity. An invalid request also gets a 400, so the text decides."""
        return self.status == 400 and any(wording in self.detail.lower() for wording in _SOLD_OUT)


class _RateLimiter:
    """Keeps requests from many threads within what the `RateLimit` header says is left."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._left = 0.0
        self._resets_at = 0.0
        self._in_flight = 0

    def send(self, request: Callable[[], "httpx.Response"]) -> "httpx.Response":
        with self._lock:
            wait = self._resets_at - time.monotonic()
            if wait > 0 and self._left < 1:
                raise TransientError("RunPod's rate limit is used up", retry_after=wait)
            self._left -= 1
            self._in_flight += 1
            if wait <= 0:
                # The first request of a window is sent under the lock. Its reply says how many may follow.
                return self._send_and_record(request)
        return self._send_and_record(request)

    def _send_and_record(self, request: Callable[[], "httpx.Response"]) -> "httpx.Response":
        header = ""
        try:
            response = request()
            header = response.headers.get("RateLimit", "")
            return response
        finally:
            self._record(header)

    def _record(self, header: str) -> None:
        windows = [dict(re.findall(r";\s*([rt])=([0-9]{1,9})", item)) for item in header.split(",")]
        known = [(float(w["r"]), -int(w["t"])) for w in windows if len(w) == 2]
        # The window with the fewest requests left applies. In a tie, the one that ends last does.
        left, negated_seconds = min(known, default=(math.inf, -60))
        with self._lock:
            self._in_flight -= 1
            if self._resets_at <= time.monotonic() or left < self._left:
                self._left = left - self._in_flight
                self._resets_at = time.monotonic() - negated_seconds


class Client:
    def __init__(self, sandbox: str | None, api_key: str | None = None) -> None:
        key = "sandbox" if sandbox else (api_key or os.environ.get("RUNPOD_API_KEY", "")).strip()
        if not key:
            raise CloudError(
                "there is no RunPod API key. Set RUNPOD_API_KEY, or the provider's runpod_api_key"
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise CloudError(
                "the RunPod API key holds a space or another character that no key has. Copy it again"
            )
        import httpx

        self._rate_limiter = _RateLimiter()
        self._http = httpx.Client(
            base_url=f"{(sandbox or API).rstrip('/')}/v2",
            # Cloudflare, in front of RunPod, blocks the User-Agent of some HTTP libraries.
            headers={"Authorization": f"Bearer {key}", "User-Agent": f"pulumi-accelerators/{__version__}"},
            timeout=_TIMEOUT_SECONDS,
            # With more connections than it keeps alive, httpx closes some that another thread is about to
            # use. That request then fails or hangs, and it is unclear whether RunPod carried it out.
            limits=httpx.Limits(max_connections=_MAX_CONNECTIONS, max_keepalive_connections=_MAX_CONNECTIONS),
            trust_env=not sandbox,
        )

    def create(self, body: Mapping[str, JsonValue]) -> LivePod:
        return _read(LivePod, self._send("POST", "/pods", body))

    def get(self, id: str) -> LivePod | None:
        try:
            return self._get(LivePod, _path(id))
        except RefusedError as refusal:
            if refusal.status != 404:
                raise
            return None

    def page(self, cursor: str | None) -> PodPage:
        return self._get(PodPage, f"/pods?cursor={quote(cursor, safe='')}" if cursor else "/pods")

    def patch(self, id: str, body: Mapping[str, JsonValue]) -> LivePod:
        return _read(LivePod, self._send("PATCH", _path(id), body))

    def act(self, id: str, action: str) -> LivePod:
        return _read(LivePod, self._send("POST", f"{_path(id)}/action", {"action": action}))

    def delete(self, id: str) -> bool:
        """Deletes a pod. Returns False if RunPod did not find it."""
        try:
            self._send("DELETE", _path(id))
        except RefusedError as refusal:
            if refusal.status != 404:
                raise
            return False
        return True

    def gpu_types(self) -> GpuTypes:
        return self._get(GpuTypes, "/catalog/gpus")

    def cpu_types(self) -> CpuTypes:
        return self._get(CpuTypes, "/catalog/cpus")

    def _get(self, model: type[R], path: str) -> R:
        return _read(model, self._send("GET", path), wrote=False)

    def _send(self, method: str, path: str, body: Mapping[str, JsonValue] | None = None) -> bytes:
        import httpx

        try:
            response = self._rate_limiter.send(lambda: self._http.request(method, path, json=body))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError) as error:
            raise TransientError(f"cannot reach RunPod: {error!r}") from error
        except httpx.RequestError as error:
            raise UnclearError(f"RunPod did not answer: {error!r}") from error
        if not response.is_success:
            raise _error(response)
        return response.content


def _path(id: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", id):
        raise CloudError(
            f"{id!r} is not a pod's id, which has only letters and digits. RunPod's console shows it"
        )
    return f"/pods/{id}"


def _read(model: type[R], content: bytes, wrote: bool = True) -> R:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        # Pydantic's own text would quote the reply, and with it the env of every pod in the account.
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its body"
        message = f"RunPod's reply cannot be read at {where}: {first['msg']}"
        if wrote or first["type"] == "json_invalid":
            raise UnclearError(message) from None
        # Well-formed JSON of another shape would come back the same however often it is asked for.
        raise CloudError(f"{message}. Its API may have changed: upgrade pulumi-accelerators") from None


def _error(response: "httpx.Response") -> CloudError:
    status = response.status_code
    try:
        reply = ErrorReply.model_validate_json(response.content)
        detail = "; ".join((reply.detail, *reply.errors))
    except ValidationError:
        detail = None
    if status in (408, 429) or status >= 500:
        after = response.headers.get("Retry-After", "")
        kind = TransientError if status == 429 else UnclearError
        message = f"RunPod answered {status}: {detail or response.reason_phrase}"
        return kind(message, retry_after=int(after) if after.isdecimal() else 0)
    if detail is None:
        return CloudError(
            f"the request got {status} {response.reason_phrase} from something other than RunPod's API, "
            "such as Cloudflare or a proxy. Check this machine's way to the internet"
        )
    return RefusedError(status, detail)
