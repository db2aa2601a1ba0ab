"""Google's clients, with their errors turned into the provider's. Importing this loads the SDK."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import google.auth
import requests
from google.api_core import exceptions as api
from google.auth import exceptions as auth
from google.auth import impersonated_credentials
from google.auth.credentials import Credentials
from google.auth.transport.requests import AuthorizedSession
from google.cloud import container_v1 as gke
from google.cloud.container_v1.services.cluster_manager.transports import ClusterManagerRestTransport
from google.oauth2 import service_account

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.gke.cloud.cluster_rules import ClusterFacts
from pulumi_accelerators.targets.gke.cloud.requests import Body
from pulumi_accelerators.targets.gke.cloud.shortage import ShortageError, failure, is_shortage, is_stockout
from pulumi_accelerators.targets.gke.fields import cluster_of

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_COMPUTE = "https://compute.googleapis.com"
# These timeouts are the SDK's defaults. Its retries are off, because only `Call.retry` stops on Ctrl-C.
_READ: Mapping[str, Any] = {"retry": None, "timeout": 20}
_WRITE: Mapping[str, Any] = {"retry": None, "timeout": 45}
# Over REST a busy cluster is a plain 400, and older replies carry no reason.
_BUSY = re.compile(
    r"incompatible operation|wait and try again|is currently \w+ing|is not ready", re.IGNORECASE
)
# Compute throttles with a 403, which is also what a lack of permission or of GPU quota gives.
_THROTTLED = re.compile(r"rate_?limit_?exceeded|quota exceeded .* per minute", re.IGNORECASE)
# An instance in any other action, such as a preempted one that is being recreated, runs no Pod.
_ACTIONS_WHILE_UP = ("none", "refreshing", "verifying")
_ACTIONS_THAT_CREATE = ("CREATING", "CREATING_WITHOUT_RETRIES", "RECREATING")
_CHANGES: Mapping[str, Any] = {
    "update_node_pool": gke.UpdateNodePoolRequest,
    "set_node_pool_size": gke.SetNodePoolSizeRequest,
    "set_node_pool_autoscaling": gke.SetNodePoolAutoscalingRequest,
    "delete_node_pool": gke.DeleteNodePoolRequest,
}


class MissingError(CloudError):
    """The cluster, pool or operation that the request names does not exist."""


class NameTakenError(CloudError):
    """A pool has that name already."""


@dataclass(frozen=True)
class Group:
    """A pool's managed instance group in one zone."""

    path: str
    """projects/P/zones/Z/instanceGroupManagers/NAME."""
    target: int
    running: int

    @property
    def zone(self) -> str:
        return self.path.split("/")[3]


class _SandboxCredentials(Credentials):
    def refresh(self, request: object) -> None:
        self.token = "sandbox"


def _credentials(call: Call) -> Any:
    """Loads the provider's credentials. Its calls share them, and with them one access token."""
    key, impersonate = call.config.google_credentials, call.config.google_impersonate_service_account
    if key is None:
        source = google.auth.default(scopes=_SCOPES)[0]
    else:
        try:
            source = service_account.Credentials.from_service_account_info(json.loads(key), scopes=_SCOPES)  # type: ignore[no-untyped-call]
        except (ValueError, AttributeError):
            raise CloudError("googleCredentials is not the text of a service account's JSON key") from None
    return impersonated_credentials.Credentials(source, impersonate, _SCOPES) if impersonate else source  # type: ignore[no-untyped-call]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except api.GoogleAPICallError as error:
        raise _from_reply(error) from error
    except requests.RequestException as error:
        raise UnclearError(f"no reply from Google Cloud ({type(error).__name__})") from error
    except auth.GoogleAuthError as error:
        if isinstance(error, auth.TransportError) or error.retryable:
            raise TransientError(f"could not get a Google access token: {error}") from error
        raise CloudError(
            f"no usable Google credentials: {error}\nRun `gcloud auth application-default login`, "
            "or set GOOGLE_APPLICATION_CREDENTIALS"
        ) from error


def _from_reply(error: api.GoogleAPICallError) -> CloudError:
    code = error.code or 0
    detail = re.sub(r"^[A-Z]+ https?://\S+: ", "", error.message)
    message = f"Google Cloud answered {int(code)}: {detail}"
    if code == 404:
        return MissingError(message)
    if code == 409 and "already exists" in detail.lower():
        return NameTakenError(message)
    busy = code == 400 and (error.reason == "CLUSTER_ALREADY_HAS_OPERATION" or _BUSY.search(detail))
    throttled = code == 403 and _THROTTLED.search(f"{error.reason} {error.errors} {detail}")
    # A reservation that is too small gives a 429 too, and waiting does not make it larger.
    if busy or throttled or code == 409 or (code == 429 and not is_stockout(detail)):
        return TransientError(message)
    if code >= 500 or code in (408, 499):
        return UnclearError(message)
    if code == 401:
        return CloudError(f"{message}\nRenew them, as with `gcloud auth application-default login`")
    return ShortageError(message) if is_shortage(detail) else CloudError(message)


def _clear_unknown_enums(message: Any) -> None:
    """Makes a number that is newer than the SDK read as unspecified, as the SDK does with such a name."""
    for field, value in message.ListFields():
        if field.enum_type and not field.is_repeated and value not in field.enum_type.values_by_number:
            message.ClearField(field.name)
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for each in value if field.is_repeated else [value]:
                _clear_unknown_enums(each)


class Client:
    """The GKE and Compute APIs. Every method except `create` retries transient errors."""

    def __init__(self, call: Call) -> None:
        self._call = call
        with _translated():
            credentials = _SandboxCredentials() if call.sandbox else call.shared(_credentials)  # type: ignore[no-untyped-call]
        host = call.sandbox or gke.ClusterManagerClient.DEFAULT_ENDPOINT
        transport = ClusterManagerRestTransport(host=host, credentials=credentials)
        self._gke = gke.ClusterManagerClient(transport=transport)
        self._compute = AuthorizedSession(credentials)  # type: ignore[no-untyped-call]

    def _read(self, method: str, **request: str) -> Any:
        def send() -> Any:
            with _translated():
                reply = getattr(self._gke, method)(request=request, **_READ)
            _clear_unknown_enums(type(reply).pb(reply))
            return reply

        try:
            return self._call.retry(send)
        except MissingError:
            return None

    def cluster(self, path: str) -> ClusterFacts | None:
        if (cluster := self._read("get_cluster", name=path)) is None:
            return None
        # The network's path has a project id, so a Shared VPC cannot be detected from a project number.
        project, network = path.split("/")[1], cluster.network_config.network
        return ClusterFacts(
            version=cluster.current_master_version,
            dataplane_v2=cluster.network_config.datapath_provider == gke.DatapathProvider.ADVANCED_DATAPATH,
            multi_networking=cluster.network_config.enable_multi_networking,
            autopilot=cluster.autopilot.enabled,
            vpc_native=cluster.ip_allocation_policy.use_ip_aliases,
            shared_vpc=bool(network) and not project.isdigit() and f"projects/{project}/" not in network,
        )

    def pool(self, id: str) -> gke.NodePool | None:
        found: gke.NodePool | None = self._read("get_node_pool", name=id)
        return found

    def pools(self, cluster: str) -> list[gke.NodePool]:
        found = self._read("list_node_pools", parent=cluster)
        return [] if found is None else list(found.node_pools)

    def groups(self, pool: gke.NodePool) -> list[Group]:
        """Reads a pool's instance groups from Compute, because GKE does not report a pool's size."""
        # Only the path is taken from the reply, so that the token goes to no other host.
        paths = (f"projects/{url.partition('/projects/')[2]}" for url in pool.instance_group_urls)
        return [group for group in map(self._group, paths) if group]

    def _group(self, path: str) -> Group | None:
        try:
            manager = self._ask_compute("GET", path)
        except MissingError:
            return None
        actions, target = manager.get("currentActions", {}), manager.get("targetSize", 0)
        return Group(path, target, min(target, sum(actions.get(each, 0) for each in _ACTIONS_WHILE_UP)))

    def failed_instances(self, group: Group) -> dict[str, str]:
        """The instances that the group has tried and failed to create, by URL, each with the cause."""
        found: dict[str, str] = {}
        page: dict[str, str] = {}
        while True:
            reply = self._ask_compute("POST", f"{group.path}/listManagedInstances", params=page)
            for each in reply.get("managedInstances", ()):
                errors = each.get("lastAttempt", {}).get("errors", {}).get("errors")
                if (
                    errors
                    and each.get("currentAction") in _ACTIONS_THAT_CREATE
                    and each.get("instanceStatus") != "RUNNING"
                ):
                    found[each["instance"]] = f"[{errors[0].get('code')}]: {errors[0].get('message')}"
            if not reply.get("nextPageToken"):
                return found
            page = {"pageToken": reply["nextPageToken"]}

    def resize_group(self, group: Group, size: int) -> None:
        self._change_group(group, "resize", f"resize {group.zone} to {size} nodes", params={"size": size})

    def delete_instances(self, group: Group, urls: Sequence[str]) -> None:
        """Lowers the group's target size by these very instances. Those that are gone are skipped."""
        body = {"instances": list(urls), "skipInstancesOnValidationError": True}
        self._change_group(group, "deleteInstances", f"withdraw failed nodes in {group.zone}", json=body)

    def _change_group(self, group: Group, method: str, doing: str, **request: Any) -> None:
        """Waits for Compute's operation, which ends once the work on the instances is scheduled."""
        name = self._ask_compute("POST", f"{group.path}/{method}", **request)["name"]

        def poll() -> Any:
            operation = self._ask_compute("GET", f"{group.path.rsplit('/', 2)[0]}/operations/{name}")
            return operation if operation.get("status") == "DONE" else None

        for error in self._call.wait(f"Compute to {doing}", poll).get("error", {}).get("errors", ()):
            raise failure(f"Compute failed to {doing}: [{error.get('code')}]: {error.get('message')}")

    def _ask_compute(self, method: str, path: str, **request: Any) -> Any:
        """Sends a request that is safe to repeat."""
        address = f"{self._call.sandbox or _COMPUTE}/compute/v1/{path}"

        def send() -> Any:
            with _translated():
                reply = self._compute.request(method, address, timeout=_READ["timeout"], **request)  # type: ignore[no-untyped-call]
                if not reply.ok:
                    raise api.from_http_response(reply)  # type: ignore[no-untyped-call]
                return reply.json()

        return self._call.retry(send)

    def create(self, cluster: str, body: Body) -> str:
        """Sends the request once, and returns the operation's name."""
        request = gke.CreateNodePoolRequest.from_json(json.dumps({"parent": cluster, "nodePool": body}))
        with _translated():
            return str(self._gke.create_node_pool(request=request, **_WRITE).name)

    def change(self, method: str, id: str, fields: Body, doing: str) -> None:
        """Sends a request that is safe to repeat, and waits for its operation."""
        request = _CHANGES[method].from_json(json.dumps({"name": id, **fields}))

        def send() -> str:
            with _translated():
                return str(getattr(self._gke, method)(request=request, **_WRITE).name)

        if cause := self.outcome(id, self._call.retry(send), doing):
            raise failure(f"GKE failed to {doing}: {cause}")

    def outcome(self, id: str, operation: str, doing: str) -> str | None:
        """Waits for an operation on the pool `id`, and returns why it failed, or None if it succeeded."""
        path = f"{cluster_of(id).partition('/clusters/')[0]}/operations/{operation}"

        def poll() -> str | None:
            found = self._read("get_operation", name=path)
            if found is None:
                raise CloudError(f"GKE no longer knows the operation {operation}")
            if found.status != gke.Operation.Status.DONE:
                return None
            # A failed operation also has the status DONE.
            code = f"error code {found.error.code}" if found.error.code else ""
            return str(found.error.message or found.status_message or code)

        return self._call.wait(f"GKE to {doing}", poll) or None
