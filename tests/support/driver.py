"""Plays the engine for one resource, in process: the plugin's real operations, without the CLI's seconds."""

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.provider.values import reveal
from pulumi_accelerators.targets.lifecycles import lifecycle


class Driver:
    """Each method is one run of the engine, with a new plugin. Failures raise `FailedError`."""

    def __init__(self, token, sandbox, name="subject", *, config=None, find=lifecycle):
        self.urn = f"urn:pulumi:test::project::{token}::{name}"
        self.sandbox, self.config, self.find = sandbox, config or {}, find
        self.id, self.inputs, self.state = None, {}, {}
        self.superseded = []
        self.logs = []
        self.timeout = 60

    @property
    def values(self):
        """Inputs and outputs in state, with secrets in the clear."""
        return reveal(self.state)

    @property
    def warnings(self):
        return [text for level, text in self.logs if level == "warning"]

    def _plugin(self):
        self.plugin = Operations(self.find, lambda _, *line: self.logs.append(line), self.sandbox.url)
        self.plugin.configure(self.config)
        return self.plugin

    def check(self, inputs):
        return self._plugin().check(self.urn, self.inputs, inputs)

    def diff(self, inputs):
        """The changes that a preview would show, as {field: whether it replaces}."""
        news = self.check(inputs)
        return {
            change.field: change.replaces for change in self.plugin.diff(self.urn, self.id, self.state, news)
        }

    def up(self, inputs, *, replace=False, others_fail=False):
        """Returns what it did: same, create, update or replace. If `others_fail`, nothing is deleted."""
        plugin = self._plugin()
        news = plugin.check(self.urn, {} if replace else self.inputs, inputs)
        found = plugin.diff(self.urn, self.id, self.state, news) if self.id and not replace else []
        replace = replace or any(change.replaces for change in found)
        action = "create" if not self.id else "replace" if replace else "update" if found else "same"
        try:
            if action in ("create", "replace"):
                self._record(*plugin.create(self.urn, news, self.timeout), news, action)
            elif action == "update":
                self._record(
                    self.id, plugin.update(self.urn, self.id, self.state, news, self.timeout), news, action
                )
        except FailedError as error:
            if error.id:
                self._record(error.id, error.state, news, action)
            raise
        if not others_fail:
            self._delete_superseded(plugin)
        return action

    def _record(self, id, state, inputs, action):
        if action == "replace":
            self.superseded.append((self.id, self.state))
        self.id, self.state, self.inputs = id, state, inputs

    def _delete_superseded(self, plugin):
        while self.superseded:
            plugin.delete(self.urn, *self.superseded[-1], self.timeout)
            self.superseded.pop()

    def refresh(self):
        found = self._plugin().read(self.urn, self.id, self.state)
        self.id, self.inputs, self.state = (self.id, *found) if found else (None, {}, {})

    def import_(self, id):
        """Returns the inputs that `pulumi import` would write into a program."""
        self.id, self.state = id, {}
        self.refresh()
        assert self.id, f"{id} was not found"
        return self.inputs

    def destroy(self):
        self._delete_superseded(self._plugin())
        if self.id:
            self.plugin.delete(self.urn, self.id, self.state, self.timeout)
        self.id, self.inputs, self.state = None, {}, {}
