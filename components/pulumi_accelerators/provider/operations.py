"""Check, diff, create, read, update and delete, for every resource type, over plain property bags."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.call import Call, Level, SharedObjects
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.creating import LeftBehindError, obtain
from pulumi_accelerators.provider.diff import PropertyChange, changes, replaces
from pulumi_accelerators.provider.errors import BrokenError, CloudError, FailedError
from pulumi_accelerators.provider.keeping import CREATION, Keeper, KeptObjects
from pulumi_accelerators.provider.lifecycle import Lifecycle
from pulumi_accelerators.provider.properties import (
    SECRET,
    STABLE,
    Properties,
    fields_of,
    keys_with,
    stored,
    validate,
)
from pulumi_accelerators.provider.replacement import (
    ORIGINALS,
    UNFINISHED,
    look_up_originals,
    may_undo_replacement,
    note_for_replacement,
)
from pulumi_accelerators.provider.values import PropertyMap, conceal, has_secret, own_settings, scrub, secret

_TAKEN_BACK = "takenBack"
"""In state: true for an original that a revert has taken back."""
_LASTING = (CREATION, ORIGINALS, _TAKEN_BACK)
"""Our own keys in state that an update or a refresh hands on."""

_CHECK_SECONDS = 30
_READ_SECONDS = 300

AnyLifecycle = Lifecycle[Any, Any]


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
    kept: KeptObjects = field(default_factory=KeptObjects)
    _shared: SharedObjects = field(default_factory=SharedObjects)
    _in_state: set[tuple[str, str]] = field(default_factory=set)
    _originals: dict[str, list[PropertyMap]] = field(default_factory=dict)
    """By URN, from its diff: the objects that a create of this resource would replace."""
    _unanswered: dict[str, CloudError] = field(default_factory=dict)
    """By URN: why its diff could not find out whether an original still exists."""
    _failed: set[str] = field(default_factory=set)
    """The URNs whose create or update has failed."""
    _importing: set[str] = field(default_factory=set)

    def check(self, urn: str, olds: PropertyMap, news: PropertyMap, seed: bytes = b"") -> PropertyMap:
        with self._calling(urn, _CHECK_SECONDS, news) as (kind, call):
            checked = validate(kind.inputs, news)
            unknown = frozenset(fields_of(kind.inputs)[key][0] for key in checked.unknown)
            kind.check(replace(call, unknown=unknown), checked.inputs)
            if not unknown:
                old = stored(kind.inputs, olds) if olds else None
                checked = replace(
                    checked, inputs=kind.complete(replace(call, seed=seed), old, checked.inputs)
                )
            return conceal(checked.bag(), news)

    def warnings_if_repeated(self, urn: str, checked: PropertyMap, news: PropertyMap) -> list[str] | None:
        """What the next check of `news` will warn of. None unless it is sure to give `checked` again."""
        if not self.find(type_of(urn)).has_repeatable_check(news):
            return None
        warnings: list[str] = []
        quiet = Operations(self.find, lambda _, __, message: warnings.append(message), offline=True)
        with suppress(FailedError):
            return warnings if quiet.check(urn, checked, news) == checked else None
        return None

    def diff(self, urn: str, id: str, state: PropertyMap, news: PropertyMap) -> list[PropertyChange]:
        self._in_state.add((urn, id))
        with self._calling(urn, _CHECK_SECONDS, state, news) as (kind, call):
            old = stored(kind.inputs, state)
            new = validate(kind.inputs, news, stand_in=old.plain())
            call = replace(call, importing=urn in self._importing, id=id, outputs=_outputs_in(kind, state))
            edits = changes(old, new.inputs)
            found = list(kind.review(call, old, new.inputs, edits))
            for change in kind.disruptions(old, new.inputs, found) if found else ():
                call.warn(str(change))
            found += [PropertyChange((key,), replaces=replaces(kind.inputs, (key,))) for key in new.unknown]
            if UNFINISHED in state:
                found.append(PropertyChange((UNFINISHED,), "delete", replaces=state[UNFINISHED] == "broken"))
            if ORIGINALS in state and not new.unknown and may_undo_replacement(kind, edits, found):
                found.append(self._return_to_original(kind, call, state, news))
            self._originals[urn] = note_for_replacement(kind, id, state)
            if not any(change.replaces for change in found):
                keeper = Keeper(urn, state.get(CREATION))
                self.kept.keep(kind.token, id, keeper, tell_other_plugins=_TAKEN_BACK in state)
            if found or call.importing:
                return found
            # Without an update, state would keep the plain copy of a value that has become a secret.
            return [
                PropertyChange((k,))
                for k in news
                if k in state and has_secret(news[k]) > has_secret(state[k])
            ]

    def _return_to_original(
        self, kind: AnyLifecycle, call: Call, state: PropertyMap, news: PropertyMap
    ) -> PropertyChange:
        """A replacement if the original still exists.

        Otherwise an update, so that this is asked only once.
        """
        try:
            fitting = look_up_originals(kind, replace(call, outputs=None), news, state[ORIGINALS], ()).fitting
        except CloudError as error:
            # A preview needs no credentials. But an update must stop, or it would delete the original.
            self._unanswered[call.urn], fitting = error, None
        return PropertyChange((ORIGINALS,), replaces=fitting is not None)

    def preview(self, urn: str, state: PropertyMap, news: PropertyMap) -> PropertyMap:
        """What a create or update will give, as far as that is known."""
        stable = keys_with(self.find(type_of(urn)).outputs, STABLE)
        return news | {key: value for key, value in state.items() if key in stable}

    def create(self, urn: str, news: PropertyMap, timeout: float = 0) -> tuple[str, PropertyMap]:
        note = self._originals.get(urn, [])
        in_use = {id for owner, id in set(self._in_state) if type_of(owner) == type_of(urn)}
        with self._noting_failure(urn), self._calling(urn, timeout, news, {ORIGINALS: note}) as (kind, call):
            originals = look_up_originals(kind, call, news, note, in_use)
            call = replace(call, replaced_ids=tuple(each["id"] for each in originals.others))
            inputs, keeper = stored(kind.inputs, news), Keeper(urn, call.suffix)
            own: PropertyMap = {CREATION: call.suffix} | (
                {ORIGINALS: originals.others} if originals.others else {}
            )
            if originals.fitting:
                id, live = originals.fitting
                call.log("info", f"taking back {id}, which an earlier update replaced and did not delete")
                own[_TAKEN_BACK] = True
                old, so_far = live.inputs, conceal(live.inputs.bag(), news) | live.outputs.bag()
            else:
                try:
                    id, old, so_far = obtain(kind, call, inputs, {each["id"] for each in note}), None, news
                except LeftBehindError as error:
                    self.kept.keep(kind.token, error.id, keeper)
                    raise _halfway(error, error.id, news | own, "create") from error
            self.kept.keep(kind.token, id, keeper, tell_other_plugins=_TAKEN_BACK in own)
            try:
                return id, {**news, **kind.update(call, id, old, inputs).bag(), **own}
            except Exception as error:
                raise _halfway(error, id, so_far | own, "update" if old else "create") from error

    def update(
        self, urn: str, id: str, state: PropertyMap, news: PropertyMap, timeout: float = 0
    ) -> PropertyMap:
        with self._noting_failure(urn), self._calling(urn, timeout, state, news) as (kind, call):
            if urn in self._unanswered:
                raise self._unanswered[urn]
            creating = state.get(UNFINISHED) == "create"
            old = None if creating else stored(kind.inputs, state)
            call = replace(call, outputs=_outputs_in(kind, state))
            try:
                outputs = kind.update(call, id, old, stored(kind.inputs, news)).bag()
                return {**news, **outputs, **_only(state, *_LASTING)}
            except Exception as error:
                # Some of it may have been applied, so even a reverted program must update again.
                raise _halfway(error, id, conceal(state, news), "create" if creating else "update") from error

    def read(self, urn: str, id: str, state: PropertyMap) -> tuple[PropertyMap, PropertyMap] | None:
        """The inputs and state of what the cloud has. An empty `state` means an import."""
        with self._calling(urn, _READ_SECONDS, state) as (kind, call):
            if not state:
                self._importing.add(urn)
            known = stored(kind.inputs, state) if state else None
            live = kind.read(replace(call, outputs=_outputs_in(kind, state)), id, known)
            if live is None:
                return _kept_for_originals(kind, call, state)
            inputs = conceal(live.inputs.bag(), state)
            return inputs, inputs | live.outputs.bag() | _only(state, UNFINISHED, *_LASTING)

    def delete(self, urn: str, id: str, state: PropertyMap, timeout: float = 0) -> None:
        keeper = self.kept.keeper(type_of(urn), id)
        if keeper and keeper != Keeper(urn, state.get(CREATION)):
            if keeper.urn != urn:
                self.log(
                    urn, "info", f"{id} is not deleted, since {keeper.urn.split('::', 3)[-1]} now has it"
                )
            return
        # Under `--continue-on-error`, the engine may delete an original whose replacement has failed.
        if urn in self._failed:
            raise FailedError(f"{id} is not deleted, since its replacement is not ready")
        with self._calling(urn, timeout, state) as (kind, call):
            kind.delete(call, id, stored(kind.inputs, state))

    @contextmanager
    def _noting_failure(self, urn: str) -> Iterator[None]:
        try:
            yield
        except FailedError:
            self._failed.add(urn)
            raise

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
    return validate(Config, own_settings(bag)).inputs


def _outputs_in(kind: AnyLifecycle, state: PropertyMap) -> Properties | None:
    """None for an object whose create has not finished."""
    whole = all(key in state for key, (_, field) in fields_of(kind.outputs).items() if field.is_required())
    return stored(kind.outputs, state) if whole else None


def _kept_for_originals(
    kind: AnyLifecycle, call: Call, state: PropertyMap
) -> tuple[PropertyMap, PropertyMap] | None:
    """A replacement that is gone stays in state as broken while an original exists, so a revert finds it."""
    originals = [entry["id"] for entry in state.get(ORIGINALS, ()) if "inputs" in entry]
    if not any(kind.read(call, id, stored(kind.inputs, state)) for id in originals):
        return None
    return _only(state, *fields_of(kind.inputs)), state | {UNFINISHED: "broken"}


def _only(state: PropertyMap, *keys: str) -> PropertyMap:
    return {key: state[key] for key in keys if key in state}


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, CloudError | IntentError) else f"{type(error).__name__}: {error}"


def _halfway(error: Exception, id: str, state: PropertyMap, during: str) -> FailedError:
    broken = isinstance(error, BrokenError)
    then = "replaces it" if broken else "carries on with it"
    message = f"{_explain(error)}\n{id} is kept in the stack's state, and the next `pulumi up` {then}."
    return FailedError(message, id, state | {UNFINISHED: "broken" if broken else during})
