"""Takes a stack through steps, and holds each of the rollout's promises along the way."""

import json
from collections import Counter
from dataclasses import dataclass, fields

from tests.rollout.faults import FAULTS, INTERRUPTS
from tests.rollout.leftovers import leftovers

_SECONDS_FOR_AN_UPDATE = 300
_READS = ("get", "list", "describe")


@dataclass(frozen=True)
class Step:
    """One `pulumi up`. Its `repr` can be pasted into a test."""

    intent: dict
    edits: tuple[str, ...] = ()
    """What changed in the intent, in words."""
    faults: tuple[str, ...] = ()
    """The names of the faults that start with it."""
    interrupt: tuple[str, int] | None = None
    """When Ctrl-C comes: a name in `INTERRUPTS`, and the number of further requests."""
    recover: bool = False
    """Every outage ends first, and `up` is repeated until the stack has converged."""

    def __repr__(self):
        stated = [f"{f.name}={getattr(self, f.name)!r}" for f in fields(self)[1:] if getattr(self, f.name)]
        return f"Step({', '.join([*stated, f'intent={self.intent!r}'])})"


class Scenario:
    """`stack` is a `Stack` or an `InProcessStack`, whose cloud is an `ObservedSandbox`."""

    def __init__(self, stack, press_ctrl_c):
        self.stack, self.sandbox, self.observer = stack, stack.sandbox, stack.sandbox.observer
        self.steps = []
        self.met = Counter()
        """How often each edit was made, each fault and interrupt really struck, and each check applied."""
        self.good = None
        """The intent of the last update that succeeded."""
        self.failures = 0
        """How many updates have failed since."""
        self.outages = {}
        self.output = ""
        self._press_ctrl_c = press_ctrl_c
        self._outputs, self._original = {}, set()
        stack.program(f"""
            from pulumi_accelerators import Fleet
            fleet = Fleet.from_file("ml", {str(stack.folder / "intent.json")!r})
            pulumi.export("fleet", fleet.outputs)
        """)

    def take(self, step):
        self.steps.append(step)
        self.met.update(step.edits)
        self.stack.write("intent.json", json.dumps(step.intent))
        if step.recover:
            self._recover(step.intent)
        else:
            self._attempt(step)

    def destroy(self):
        self.sandbox.release()
        self.observer.begin({})
        self.stack.destroy()
        assert not self.sandbox.existing(), f"destroy left {self.sandbox.existing()}"

    def _attempt(self, step):
        started = {name: FAULTS[name].inject(self.sandbox) for name in step.faults}
        active = self.outages | started
        hits = {name: _hits(faults) for name, faults in active.items()}
        failures, original = self.failures, self._original
        is_safe_revert = (
            failures
            and step.intent == self.good
            and self.observer.intact
            and self._restores_plan()
            and not step.interrupt
            and all(FAULTS[name].spares_reverts for name in active)
        )

        succeeded = self._up(step.intent, interrupt=step.interrupt)

        struck = [name for name, faults in active.items() if _hits(faults) > hits[name]]
        self.met.update(struck)
        if any(name in self.outages for name in struck):
            self.met["an outage over several updates"] += 1
        self.outages = {name: faults for name, faults in active.items() if FAULTS[name].lasts}
        for name in active.keys() - self.outages.keys():
            for fault in active[name]:
                fault.release()
        if is_safe_revert:
            assert succeeded, "a revert failed, although all that it needs was still running"
            lost, added = sorted(original - self._original), sorted(self._original - original)
            assert (lost, added) == ([], []), f"a revert lost {lost}, and left {added}"
            self.met["a revert during an outage"] += bool(active)
            self.met["a revert after several failures"] += failures > 1
        assert succeeded or failures or active or step.interrupt, (
            "an update failed, and nothing had gone wrong"
        )

    def _restores_plan(self):
        """Whether the manual promises that a revert of the failed updates goes back to what was running.

        It does not for an edit of `replan` or the options that is mixed with other steps, nor under
        `keep_superseded`, which keeps the endpoint that a revert leaves.
        """
        intents = [step.intent for step in self.steps[-2 - self.failures :]]
        options = {repr((each.get("replan"), each.get("gke", {}).get("daemonsets"))) for each in intents}
        several_edits = len({json.dumps(each, sort_keys=True) for each in intents}) > 2
        return not (len(options) > 1 and several_edits) and not keeps_superseded(self.good)

    def _recover(self, intent):
        self.sandbox.release()
        self.outages = {}
        self.met["a recovery from a failure"] += bool(self.failures)
        self._up(intent)
        assert self._up(intent), "the second update after the faults had ended failed"
        unchanged = self._up(intent, "--expect-no-changes")
        operations = {request.operation for request in self.sandbox.requests()}
        writes = sorted(operation for operation in operations if not operation.lower().startswith(_READS))
        assert unchanged, "the third update after the faults had ended still changed the stack"
        assert not writes, f"the third update after the faults had ended sent {writes}"
        left = leftovers(self.sandbox, intent, self._outputs)
        assert not left, f"the stack has converged, and {'; '.join(left)}"

    def _up(self, intent, *flags, interrupt=None):
        """Returns whether the update succeeded."""
        self.sandbox.clear_requests()
        self.observer.begin(intent["workloads"])
        with self.stack.start("up", "--yes", "--skip-preview", *flags) as update:
            if interrupt:
                self.sandbox.after_request = self._interrupter(update, *interrupt)
            try:
                self.output, _ = update.communicate(timeout=_SECONDS_FOR_AN_UPDATE)
            finally:
                self.sandbox.after_request = lambda operation, shrank: None
                update.kill()
        assert not self.sandbox.violations, self.sandbox.violations[0]
        if update.returncode:
            self.failures += 1
            return False
        self._outputs = self.stack.outputs()["fleet"]
        self.observer.succeed(self._outputs)
        assert not self.observer.shortfall(), f"after an update that succeeded, {self.observer.shortfall()}"
        self.good, self.failures, self._original = intent, 0, self._objects()
        return True

    def _interrupter(self, update, when, further):
        requests = []

        def after_request(operation, shrank):
            if requests or INTERRUPTS[when].waits_for(operation, shrank):
                requests.append(operation)
                if len(requests) == further + 1:
                    self.met[when] += 1
                    self._press_ctrl_c(update)

        return after_request

    def _objects(self):
        """The names and ids of all that serves. An endpoint's config may be replaced, unseen by callers."""
        with self.sandbox.state("runpod") as state:
            names = {f"{id}/{entry['pod']['name']}" for id, entry in state.get("pods", {}).items()}
        return names | {id for id in self.sandbox.existing() if "/endpoint-config/" not in id}


def keeps_superseded(intent):
    return intent.get("sagemaker", {}).get("keep_superseded")


def _hits(faults):
    return sum(fault.hits for fault in faults)
