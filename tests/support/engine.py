"""A stand-in for Pulumi's engine, which runs a whole program in this process against the sandbox.

`InProcessStack` is used like `Stack`, and takes a fraction of its time. The program, the SDK and the plugin's
operations are the real ones. There are no previews, and options that are not modelled fail the update.
"""

import asyncio
import contextvars
import runpy
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace

import pulumi
from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime.proto import resource_pb2

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.targets.lifecycles import lifecycle

_THREADS = 64
_NOT_MODELLED = (
    "aliases",
    "deleteBeforeReplace",
    "deletedWith",
    "importId",
    "protect",
    "remote",
    "replaceOnChanges",
    "retainOnDelete",
)


@dataclass(eq=False)
class Entry:
    """One resource in a stack's state."""

    urn: str
    type: str
    provider: str | None
    """The provider that serves it, "" for the default one. None for a component, or a provider itself."""
    dependencies: tuple[str, ...]
    """The URNs of all that must outlive it, its parent and provider included."""
    inputs: dict
    outputs: dict
    id: str = ""
    delete: bool = False
    """It has been replaced, and is pending deletion."""
    failed: bool = False
    """Its create or update failed halfway, so the next update calls `Update` even if nothing differs."""


class InProcessStack:
    def __init__(self, folder, sandbox, name="test", project="project"):
        self.folder, self.sandbox, self.name, self.project = folder, sandbox, name, project
        folder.mkdir(parents=True, exist_ok=True)
        self.state = []
        self.exported = {}

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def program(self, text):
        """The program does not run in the stack's folder, so it names files by their whole paths."""
        self.write("__main__.py", "import pulumi\n" + textwrap.dedent(text))

    def start(self, command, *flags):
        return Update(self, command, flags)

    def pulumi(self, *words, fails=False):
        with self.start(*words) as update:
            output, _ = update.communicate(timeout=900)
        assert bool(update.returncode) == fails, f"pulumi {' '.join(words)}\n{output}"
        return output

    def up(self, *words, fails=False):
        return self.pulumi("up", *words, fails=fails)

    def destroy(self):
        return self.pulumi("destroy")

    def outputs(self):
        return self.exported

    def resources(self, kind=""):
        """The resources in state whose type ends with `kind`."""
        return [asdict(entry) for entry in self.state if entry.type.endswith(kind)]


class Update:
    """One `up` or `destroy`. It is used like the process that `Stack.start` gives, and runs in `communicate`.

    To the SDK it is the resource monitor, which is called from a thread for each registration.
    """

    # ruff: noqa: N802

    def __init__(self, stack, command, flags):
        assert command in ("up", "destroy"), f"{command} is not modelled"
        assert set(flags) <= {"--yes", "--skip-preview", "--expect-no-changes"}, f"{flags} are not modelled"
        self.returncode = None
        self._stack, self._command, self._flags = stack, command, flags
        self._old, self._new = list(stack.state), []
        self._registered = set()
        self._providers = {}
        self._lines, self._changes = [], []
        self._stopped, self._interrupted = threading.Event(), threading.Event()
        self._saving = threading.Lock()
        self._deciding = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def kill(self):
        if self.returncode is None:
            self.interrupt()

    def interrupt(self):
        """Ctrl-C: no new step starts, and the providers are told to cancel those that are under way."""
        self._fail("update canceled")
        with self._saving:
            self._interrupted.set()
            for provider in self._providers.values():
                provider.cancelled.set()

    def communicate(self, timeout):
        watchdog = threading.Timer(timeout, self.interrupt)
        watchdog.start()
        try:
            if self._command == "up":
                contextvars.Context().run(asyncio.run, self._run_program())
            self._delete_the_rest()
            if watchdog.finished.is_set():
                raise TimeoutError("\n".join([f"the update took over {timeout} s", *self._lines]))
        finally:
            watchdog.cancel()
            self._stack.state = self._new + self._old
        if self._changes and "--expect-no-changes" in self._flags:
            self._fail("no changes were expected but changes occurred")
        self.returncode = int(self._stopped.is_set())
        return "\n".join(self._changes + self._lines), None

    async def _run_program(self):
        def program():
            runpy.run_path(str(self._stack.folder / "__main__.py"))
            return pulumi.runtime.get_root_resource().outputs

        # `asyncio.run` waits for these threads, so steps that are under way end even if the program fails.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        pulumi.runtime.set_mocks(None, self._stack.project, self._stack.name, preview=False, monitor=self)
        try:
            self._stack.exported = await sdk.run_to_end(program, self._warn)
        except Exception as error:
            if not self._stopped.is_set():
                self._fail(f"the program failed: {error!r}")

    def GetDeploymentInfo(self, request):
        return resource_pb2.DeploymentInfo(supportedFeatures=[resource_pb2.RESOURCE_MONITOR_FEATURE_SECRETS])

    def RegisterResourceOutputs(self, request):
        return empty_pb2.Empty()

    def SignalAndWaitForShutdown(self, request):
        return empty_pb2.Empty()

    def Invoke(self, request):
        """The engine's own function reads state. The package's looks up an object that is not in state."""
        if request.tok == "pulumi:pulumi:readStackResourceOutputs":
            found = {each.urn: {"type": each.type, "outputs": each.outputs} for each in self._stack.state}
            return resource_pb2.ResourceInvokeResponse(**{"return": _struct({"outputs": found})})
        kind, id = request.args["type"], request.args["id"]
        found = self._provider(request.provider).read(f"urn:pulumi:any::any::{kind}::{id}", id, {})
        return resource_pb2.ResourceInvokeResponse(
            **{"return": _struct({"state": found[1]} if found else {})}
        )

    def RegisterResource(self, request):
        """The SDK registers a resource only once those that it depends on have been answered."""
        urn = self._urn(request)
        try:
            # The engine checks and compares one resource at a time, and carries the steps out side by side.
            with self._deciding:
                self._go_on()
                action, old, new = self._decide(urn, request)
            self._go_on()
            self._carry_out(action, old, new)
        except Exception as error:
            if not isinstance(error, _StoppedError):
                self._fail(f"{request.name}: {error}")
            raise
        return resource_pb2.RegisterResourceResponse(urn=urn, id=new.id, object=_struct(new.outputs))

    def _urn(self, request):
        parents = request.parent.split("::")[2] if request.parent else "pulumi:pulumi:Stack"
        kind = request.type if parents == "pulumi:pulumi:Stack" else f"{parents}${request.type}"
        return f"urn:pulumi:{self._stack.name}::{self._stack.project}::{kind}::{request.name}"

    def _decide(self, urn, request):
        """Gives the step's action, the entry that state has for the URN, and the one that follows it."""
        unknown = [option for option in _NOT_MODELLED if getattr(request, option)]
        assert not unknown, f"these options are not modelled: {unknown}"
        assert urn not in self._registered, f"duplicate resource URN {urn}"
        self._registered.add(urn)
        with self._saving:
            old = next((entry for entry in self._old if entry.urn == urn and not entry.delete), None)
        stated = json_format.MessageToDict(request.object)
        needs = (*request.dependencies, request.parent, request.provider.rpartition("::")[0])
        if not request.custom or request.type.startswith("pulumi:providers:"):
            id = "provider" if request.custom else ""
            return "same", old, Entry(urn, request.type, None, needs, stated, {}, id)

        provider = self._provider(request.provider)
        new = Entry(urn, request.type, request.provider, needs, {}, {})
        if old is None:
            return "create", None, replace(new, inputs=_sent(provider.check(urn, {}, stated)))
        inputs = _sent(provider.check(urn, old.inputs, _ignoring(request.ignoreChanges, old.inputs, stated)))
        changes = provider.diff(urn, old.id, old.outputs, inputs)
        if any(change.replaces for change in changes):
            return "replace", old, replace(new, inputs=_sent(provider.check(urn, {}, stated)))
        action = "update" if changes or old.failed else "same"
        return action, old, replace(new, id=old.id, inputs=inputs, outputs=old.outputs)

    def _carry_out(self, action, old, new):
        if action != "same":
            self._changes.append(f"{action} {new.urn.split('::', 3)[-1]}")
            provider = self._provider(new.provider)
            try:
                if action == "update":
                    outputs = provider.update(new.urn, old.id, old.outputs, new.inputs)
                else:
                    new.id, outputs = provider.create(new.urn, new.inputs)
            except FailedError as error:
                if error.id:
                    # An update that failed halfway keeps the inputs that last worked.
                    inputs = old.inputs if action == "update" else new.inputs
                    partial = replace(
                        new, id=error.id, inputs=inputs, outputs=_sent(error.state), failed=True
                    )
                    self._save(action, old, partial)
                raise
            new.outputs = _sent(outputs)
        self._save(action, old, new)

    def _save(self, action, old, new):
        with self._saving:
            self._new.append(new)
            if action == "replace":
                old.delete = True
            elif old:
                self._old.remove(old)

    def _delete_the_rest(self):
        """Deletes what was replaced or not registered. Each batch waits for those that depend on it."""
        batches, left = [], list(self._old)
        while left:
            # State lists a resource after those that it depends on.
            free = [
                entry
                for index, entry in enumerate(left)
                if not any(earlier.urn in entry.dependencies for earlier in left[:index])
            ]
            batches.append(free)
            left = [entry for entry in left if entry not in free]
        with ThreadPoolExecutor(_THREADS) as threads:
            for batch in reversed(batches):
                list(threads.map(self._delete, batch))

    def _delete(self, entry):
        if self._stopped.is_set():
            return
        if entry.provider is not None:
            name = entry.urn.split("::", 3)[-1]
            self._changes.append(f"delete {name}")
            try:
                self._provider(entry.provider).delete(entry.urn, entry.id, entry.outputs)
            except FailedError as error:
                self._fail(f"{name}: {error}")
                return
        with self._saving:
            self._old.remove(entry)

    def _provider(self, reference):
        """The engine starts a plugin for each provider in each update, and they share nothing."""
        with self._saving:
            if reference not in self._providers:
                provider = self._providers[reference] = Operations(
                    lifecycle, self._log, self._stack.sandbox.url
                )
                provider.configure({})
                if self._interrupted.is_set():
                    provider.cancelled.set()
            return self._providers[reference]

    def _go_on(self):
        if self._stopped.is_set():
            raise _StoppedError("the resource monitor has shut down")

    def _fail(self, message):
        self._stopped.set()
        self._lines.append(f"error: {message}")

    def _warn(self, message):
        self._lines.append(f"warning: {message}")

    def _log(self, urn, level, message):
        if level != "progress":
            self._lines.append(f"{level}: {urn.split('::', 3)[-1]}: {message}")


class _StoppedError(Exception):
    """A registration came after the update had failed or been interrupted."""


def _ignoring(keys, old, stated):
    """The stated inputs, with the old values of those in `ignore_changes`."""
    assert all(key.isidentifier() for key in keys), f"only whole properties can be ignored, and not {keys}"
    return {key: stated[key] for key in stated if key not in keys} | {k: old[k] for k in keys if k in old}


def _struct(properties):
    struct = struct_pb2.Struct()
    struct.update(properties)
    return struct


def _sent(properties):
    """Properties as they arrive over gRPC, where every number is a float and a secret is a marked map."""
    return json_format.MessageToDict(_struct(properties))
