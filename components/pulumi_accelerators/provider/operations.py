"""Check, diff, create, read, update and delete, for every resource type, over plain property bags."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.call import Call, Level, SharedObjects
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.creating import LeftBehindError, obtain
from pulumi_accelerators.provider.diff import PropertyChange, changes, replaces
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Lifecycle
from pulumi_accelerators.provider.properties import SECRET, STABLE, fields_of, keys_with, stored, validate
from pulumi_accelerators.provider.values import PropertyMap, conceal, has_secret, scrub, secret

UNFINISHED = "unfinished"
"""In state: `create`, `update` or `broken`. The engine's own record of a failure is lost on refresh."""

_CHECK_SECONDS = 30
_READ_SECONDS = 300

AnyLifecycle = Lifecycle[Any, Any]


class FailedError(Exception):
    """An operation failed. The message holds no secret. With `id`, the object exists and has `state`."""

    def __init__(self, message: str, id: str | None = None, state: PropertyMap | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.state = state or {}


def type_of(urn: str) -> str:
    return urn.split("::")[2].rpartition("$")[2]


@dataclass
class Operations:
    """Serves one provider instance for one run of the engine."""

    find: Callable[[str], AnyLifecycle]
    log: Callable[[str, Level, str], None]
    sandbox: str | None = None
    offline: bool = False
    config: Config = field(default_factory=Config)
    cancelled: threading.Event = field(default_factory=threading.Event)
    _shared: SharedObjects = field(default_factory=SharedObjects)
    _in_state: set[tuple[str, str]] = field(default_factory=set)
    _created: set[tuple[str, str]] = field(default_factory=set)
    _kept_by: dict[tuple[str, str], str] = field(default_factory=dict)
    _importing: set[str] = field(default_factory=set)

    def check(self, urn: str, olds: PropertyMap, news: PropertyMap) -> PropertyMap:
        with self._calling(urn, _CHECK_SECONDS, news) as (kind, call):
            checked = validate(kind.inputs, news)
            unknown = frozenset(fields_of(kind.inputs)[key][0] for key in checked.unknown)
            kind.check(replace(call, unknown=unknown), checked.inputs)
            if not unknown:
                old = stored(kind.inputs, olds) if olds else None
                checked = replace(checked, inputs=kind.complete(call, old, checked.inputs))
            return conceal(checked.bag(), news)

    def diff(self, urn: str, id: str, state: PropertyMap, news: PropertyMap) -> list[PropertyChange]:
        self._in_state.add((urn, id))
        with self._calling(urn, _CHECK_SECONDS, state, news) as (kind, call):
            old = stored(kind.inputs, state)
            new = validate(kind.inputs, news, stand_in=old.plain())
            whole = all(key in state for key, (_, f) in fields_of(kind.outputs).items() if f.is_required())
            outputs = stored(kind.outputs, state) if whole else None
            call = replace(call, importing=urn in self._importing, id=id, outputs=outputs)
            found = list(kind.review(call, old, new.inputs, changes(old, new.inputs)))
            for change in kind.disruptions(old, new.inputs, found) if found else ():
                call.warn(getattr(change, "description", change))
            found += [PropertyChange((key,), replaces=replaces(kind.inputs, (key,))) for key in new.unknown]
            if UNFINISHED in state:
                found.append(PropertyChange((UNFINISHED,), "delete", replaces=state[UNFINISHED] == "broken"))
            if not any(change.replaces for change in found):
                self._kept_by[kind.token, id] = urn
            if found or call.importing:
                return found
            # Without an update, state would keep the plain copy of a value that has become a secret.
            return [
                PropertyChange((k,))
                for k in news
                if k in state and has_secret(news[k]) > has_secret(state[k])
            ]

    def preview(self, urn: str, state: PropertyMap, news: PropertyMap) -> PropertyMap:
        """What a create or update will give, as far as that is known."""
        stable = keys_with(self.find(type_of(urn)).outputs, STABLE)
        return news | {key: value for key, value in state.items() if key in stable}

    def create(self, urn: str, news: PropertyMap, timeout: float = 0) -> tuple[str, PropertyMap]:
        with self._calling(urn, timeout, news) as (kind, call):
            inputs = stored(kind.inputs, news)
            try:
                id = obtain(kind, call, inputs, {id for owner, id in set(self._in_state) if owner == urn})
            except LeftBehindError as error:
                self._created.add((urn, error.id))
                raise _halfway(error, error.id, news, "create") from error
            self._created.add((urn, id))
            try:
                return id, {**news, **kind.update(call, id, None, inputs).bag()}
            except Exception as error:
                raise _halfway(error, id, news, "create") from error

    def update(
        self, urn: str, id: str, state: PropertyMap, news: PropertyMap, timeout: float = 0
    ) -> PropertyMap:
        with self._calling(urn, timeout, state, news) as (kind, call):
            creating = state.get(UNFINISHED) == "create"
            old = None if creating else stored(kind.inputs, state)
            try:
                return {**news, **kind.update(call, id, old, stored(kind.inputs, news)).bag()}
            except Exception as error:
                # Some of it may have been applied, so even a reverted program must update again.
                raise _halfway(error, id, conceal(state, news), "create" if creating else "update") from error

    def read(self, urn: str, id: str, state: PropertyMap) -> tuple[PropertyMap, PropertyMap] | None:
        """The inputs and state of what the cloud has. An empty `state` means an import."""
        with self._calling(urn, _READ_SECONDS, state) as (kind, call):
            if not state:
                self._importing.add(urn)
            live = kind.read(call, id, stored(kind.inputs, state) if state else None)
            if live is None:
                return None
            inputs = conceal(live.inputs.bag(), state)
            return inputs, inputs | live.outputs.bag() | {k: v for k, v in state.items() if k == UNFINISHED}

    def delete(self, urn: str, id: str, state: PropertyMap, timeout: float = 0) -> None:
        # `up --replace` of a partly created object finds it unfinished and carries on with it. The engine
        # then deletes "the old one", which is the same.
        if (urn, id) in self._created:
            return
        # After a rename without an alias, the new name has imported the object that the old name deletes.
        if (keeper := self._kept_by.get((type_of(urn), id), urn)) != urn:
            self.log(urn, "info", f"{id} is not deleted, since {keeper.split('::', 3)[-1]} now has it")
            return
        with self._calling(urn, timeout, state) as (kind, call):
            kind.delete(call, id, stored(kind.inputs, state))

    @contextmanager
    def _calling(self, urn: str, timeout: float, *bags: PropertyMap) -> Iterator[tuple[AnyLifecycle, Call]]:
        kind = self.find(type_of(urn))
        always = keys_with(kind.inputs, SECRET)
        hidden = [self.config.bag(), *bags, *(secret(bag.get(key)) for bag in bags for key in always)]
        call = Call(
            urn=urn,
            config=self.config,
            timeout=timeout or kind.timeout,
            log=lambda level, message: self.log(urn, level, scrub(message, *hidden)),
            cancelled=self.cancelled,
            shared_objects=self._shared,
            sandbox=self.sandbox,
            offline=self.offline,
        )
        try:
            yield kind, call
        except FailedError as error:
            raise FailedError(scrub(str(error), *hidden), error.id, error.state) from error
        except Exception as error:
            raise FailedError(scrub(_explain(error), *hidden)) from error

    def configure(self, bag: PropertyMap) -> None:
        self.config = checked_config(bag)


def checked_config(bag: PropertyMap) -> Config:
    engines_own = ("version", "pluginDownloadURL")
    return validate(Config, {key: value for key, value in bag.items() if key not in engines_own}).inputs


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, CloudError | IntentError) else f"{type(error).__name__}: {error}"


def _halfway(error: Exception, id: str, state: PropertyMap, during: str) -> FailedError:
    broken = isinstance(error, BrokenError)
    then = "replaces it" if broken else "carries on with it"
    message = f"{_explain(error)}\n{id} is kept in the stack's state, and the next `pulumi up` {then}."
    return FailedError(message, id, state | {UNFINISHED: "broken" if broken else during})
