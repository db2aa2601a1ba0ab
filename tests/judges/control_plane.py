"""A real Kubernetes control plane on loopback. It has no kubelets, so Pods bind but never start."""

import json
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.ports import free_port
from tests.support.programs import program

TOKEN = "dummy"


def until(look, explain, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting: {explain()}"
        time.sleep(0.25)
    return found


@contextmanager
def serving(folder, path, flags):
    name = path.rsplit("/", 1)[-1]
    command = [path, *(f"--{flag}={value}" for flag, value in flags.items())]
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def control_plane(folder, more_controllers=()):
    """Yields a client of the API server. Each program's log is in `folder`."""
    names = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"]
    etcd, apiserver, scheduler, controllers = (str(program(name)) for name in names)
    store_port, peer_port, port = free_port(), free_port(), free_port()
    store, peer, url = (
        f"http://127.0.0.1:{store_port}",
        f"http://127.0.0.1:{peer_port}",
        f"https://127.0.0.1:{port}",
    )
    _write_credentials(folder, url)
    etcd_flags = {
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    apiserver_flags = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",  # It would refuse a loopback address.
        "secure-port": port,
        "cert-dir": ".",
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": url,
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-cluster-ip-range": "10.0.0.0/24",
        # These wait for controllers and kubelets that do not run here.
        "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
    }
    client_flags = {
        "kubeconfig": "kubeconfig",
        "secure-port": 0,
        "leader-elect": "false",
        "kube-api-qps": 500,
    }
    with ExitStack() as stack:
        stack.enter_context(serving(folder, etcd, etcd_flags))
        server = stack.enter_context(serving(folder, apiserver, apiserver_flags))

        def connect():
            trust = ssl.create_default_context(cafile=folder / "apiserver.crt")
            headers = {"Authorization": f"Bearer {TOKEN}"}
            return httpx.Client(base_url=url, verify=trust, headers=headers, trust_env=False, timeout=60)

        def log():
            return (folder / "kube-apiserver.log").read_text()[-2000:]

        def ready():
            assert server.poll() is None, log()
            with suppress(OSError, httpx.TransportError), connect() as client:
                return client.get("/readyz").is_success
            return False

        until(ready, log)
        stack.enter_context(serving(folder, scheduler, client_flags))
        # By default, only the controller that turns a Pod's claim template into a claim runs.
        chosen = ",".join(f"{name}-controller" for name in ("resourceclaim", *more_controllers))
        stack.enter_context(serving(folder, controllers, client_flags | {"controllers": chosen}))
        yield stack.enter_context(connect())


def _write_credentials(folder, url):
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "accounts.key").write_bytes(key)
    (folder / "tokens.csv").write_text(f"{TOKEN},test,test,system:masters\n")
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "apiserver.crt"}}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
