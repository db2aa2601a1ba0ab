"""A client for the ResourceManager's REST API. Methods never retry: they raise a provider error."""

import ipaddress
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.yarn.cloud.inputs import Connection
from pulumi_accelerators.targets.yarn.cloud.replies import (
    Configuration,
    Info,
    Reply,
    RunningQueue,
    Scheduler,
    as_json,
)
from pulumi_accelerators.targets.yarn.cloud.writes import Writes
from pulumi_accelerators.targets.yarn.fields import addresses, version_numbers, xml_text

if TYPE_CHECKING:
    import httpx

R = TypeVar("R", bound=Reply)

_API = "/ws/v1/cluster/"
_REPLY_TIMEOUT_SECONDS = 120
_MAX_REDIRECTS = 3
_NO_ACTIVE = ("This is standby RM", "Can not find any active RM", "There is no active RM")
_NOT_MUTABLE = (
    "this ResourceManager's queues cannot be changed through its API, because it does not run the "
    "CapacityScheduler on a mutable store. Set yarn.scheduler.configuration.store.class to leveldb, zk or fs "
    "and restart it, or leave url out and deliver capacity_scheduler_xml as a file"
)


class RefusedError(CloudError):
    """The scheduler rejected a configuration, and has kept the stored one."""


class _UnreachableError(TransientError):
    """This address gave no active ResourceManager, so the next address of an HA pair is tried."""


class Client:
    def __init__(self, http: "httpx.Client", connection: Connection, loopback_only: bool) -> None:
        self._http, self._connection, self._loopback_only = http, connection, loopback_only
        self._addresses = addresses(connection.url or "")
        for address in self._addresses:
            self._check_allowed(address)

    def configuration(self) -> dict[str, str]:
        found = _parse(Configuration, self._send("GET", "scheduler-conf"))
        return {each.name: each.value for each in found.property if each.value}

    def running(self) -> dict[str, RunningQueue]:
        """The queues that the scheduler is running, with their effective capacities, by path."""
        return _parse(Scheduler, self._send("GET", "scheduler")).by_path()

    def version(self) -> tuple[int, ...]:
        return version_numbers(_parse(Info, self._send("GET", "info")).version)

    def validate(self, writes: Writes) -> None:
        """Asks for a dry run. A release that lacks this call checks at the write, and rolls back."""
        self._send("POST", "scheduler-conf/validate", writes, optional=True)

    def write(self, writes: Writes) -> None:
        reply = self._send("PUT", "scheduler-conf", writes)
        if "successfully applied" not in reply.text:
            raise UnclearError(f"the ResourceManager did not confirm the change: {_error_text(reply)}")

    def _send(
        self, method: str, path: str, writes: Writes | None = None, optional: bool = False
    ) -> "httpx.Response":
        failures = []
        for address in list(self._addresses):
            try:
                reply = self._send_to_active(address, method, path, _body(writes) if writes else None)
            except TransientError as error:
                # After a failure, later requests try the other member of an HA pair first.
                self._addresses.append(self._addresses.pop(0))
                if not isinstance(error, _UnreachableError):
                    raise
                failures.append(str(error))
                continue
            if reply.is_success or (optional and reply.status_code in (404, 405)):
                return reply
            raise self._error(reply)
        raise TransientError("; ".join(failures))

    def _send_to_active(self, address: str, method: str, path: str, body: bytes | None) -> "httpx.Response":
        import httpx

        for _ in range(_MAX_REDIRECTS):
            try:
                reply = self._http.request(method, f"{address}{_API}{path}", content=body)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise CloudError(f"{address} is not trusted: {error}. Set ca_certificate") from error
                raise _UnreachableError(f"cannot reach {address}: {error}") from error
            except httpx.RequestError as error:
                raise UnclearError(f"{address} did not answer: {error!r}") from error
            if reply.status_code in (408, 429) or reply.status_code >= 500:
                raise UnclearError(f"{address} answered {reply.status_code}: {_error_text(reply)}")
            if not reply.has_redirect_location:
                # A standby that knows of no active ResourceManager answers 307 with no Location, or 200.
                if reply.is_redirect or reply.text.startswith(_NO_ACTIVE):
                    break
                return reply
            active, is_api, _ = str(reply.url.join(reply.headers["Location"])).partition(_API)
            if not is_api or (address.startswith("https:") and not active.startswith("https:")):
                where = active.partition("?")[0]
                raise CloudError(f"{address} redirects to {where}, which is not followed. Check url")
            self._check_allowed(address := active)
        raise _UnreachableError(f"{address} is a standby, and knows of no active ResourceManager")

    def _check_allowed(self, address: str) -> None:
        import httpx

        if self._loopback_only and not _is_loopback(httpx.URL(address).host):
            raise CloudError(
                f"the sandbox has no YARN of its own, and does not reach {address}. Leave url out, or run "
                "pulumi outside the sandbox"
            )

    def _error(self, reply: "httpx.Response") -> CloudError:
        status, gist = reply.status_code, _error_text(reply)
        if status == 400 and re.search("only supported by|MutableConf", gist):
            return CloudError(_NOT_MUTABLE)
        # Hadoop answers 400 when its policy for changes to queues turns the user down.
        is_denied = status in (401, 403) or "is not admin of all modified queues" in gist
        if status == 400 and not is_denied:
            return RefusedError(f"the ResourceManager refuses the change: {gist}")
        if status == 401 and "negotiate" in reply.headers.get("WWW-Authenticate", "").lower():
            advice = "Run kinit as a YARN admin" if self._connection.kerberos else "Set kerberos: true"
        elif is_denied:
            advice = f"{'Run kinit as' if self._connection.kerberos else 'Set user to'} one of yarn.admin.acl"
        else:
            advice = "Check that url is its web address, usually on port 8088 or 8090"
        return CloudError(f"the ResourceManager answered {status}: {gist}. {advice}")


@contextmanager
def connect(connection: Connection, sandbox: str | None) -> Iterator[Client]:
    import httpx

    try:
        tls = connection.ca_certificate and ssl.create_default_context(cadata=connection.ca_certificate)
    except (ssl.SSLError, TypeError, ValueError):
        raise CloudError(
            "ca_certificate is not the text of a PEM certificate. Pass the text, not a path"
        ) from None
    with httpx.Client(
        params={"user.name": connection.user} if connection.user else None,
        # Hadoop's filter against cross-site requests asks only that its header is there.
        headers={"Accept": "application/json", "Content-Type": "application/xml", "X-XSRF-HEADER": "1"},
        auth=_spnego() if connection.kerberos else None,
        verify=tls or True,
        timeout=httpx.Timeout(_REPLY_TIMEOUT_SECONDS, connect=10),
        trust_env=not sandbox,
    ) as http:
        yield Client(http, connection, loopback_only=bool(sandbox))


def _spnego() -> "httpx.Auth":
    try:
        from httpx_gssapi import HTTPSPNEGOAuth
    except ImportError:
        raise CloudError("kerberos needs an extra: pip install 'pulumi-accelerators[kerberos]'") from None
    auth: httpx.Auth = HTTPSPNEGOAuth()
    return auth


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _body(writes: Writes) -> bytes:
    """The request's XML, which names every key in full under `global-updates`.

    The API's `remove-queue` is avoided because it treats the dots of a path as wildcards: removing root.a.b
    would also delete the keys of root.a-b.
    """
    values = {
        name: "" if text is None else f"<value>{xml_text(text)}</value>" for name, text in writes.items()
    }
    entries = "".join(f"<entry><key>{xml_text(name)}</key>{value}</entry>" for name, value in values.items())
    return f"<sched-conf><global-updates>{entries}</global-updates></sched-conf>".encode()


def _error_text(reply: "httpx.Response") -> str:
    text = reply.text[:4000]
    if found := re.search(r'"message"\s*:\s*"((?:[^"\\]|\\.)*)"|<title>([^<]*)</title>', text):
        text = found[1] or found[2] or ""
    return " ".join(text.split())[:1000].rstrip(".") or reply.reason_phrase


def _parse(model: type[R], reply: "httpx.Response") -> R:
    try:
        return model.model_validate_json(as_json(reply.text))
    except ValidationError:
        raise CloudError(
            f"{reply.url.copy_with(query=None)} does not answer as a ResourceManager does. Check url"
        ) from None
