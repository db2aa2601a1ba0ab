"""Property values as the engine sends them: JSON, with markers for secrets and for what is not yet known."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

PropertyMap = dict[str, Any]
"""A resource's properties as the engine sends and receives them."""

PING = "accelerators:index:ping"
"""An invoke that shows that the provider is running. It also loads the targets that `load` lists."""
DRY_RUN = "dryRun"
"""An output that is true in the plugin's answer to a create or update that it is only asked to preview."""

# Pulumi's provider protocol defines these markers for unknown values and for secrets.
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
_PUNCTUATION = r"(?:\\u[0-9a-f]{4}|\\[nrt]|%[0-9a-f]{2}|[^a-z0-9])+"


def is_secret(value: object) -> bool:
    return isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET


def secret(value: object) -> PropertyMap:
    return {_SIGNATURE: _SECRET, "value": reveal(value)}


def reveal(value: Any) -> Any:
    """Returns plain JSON: secrets are unwrapped, and whole numbers, which arrive as floats, become ints."""
    if isinstance(value, dict):
        return reveal(value.get("value")) if is_secret(value) else {k: reveal(v) for k, v in value.items()}
    if isinstance(value, list):
        return [reveal(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _walk(value: object) -> Iterator[object]:
    pending = [value]
    while pending:
        yield (item := pending.pop())
        if isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)


def has_unknown(value: object) -> bool:
    return any(item == UNKNOWN for item in _walk(value))


def has_secret(value: object) -> bool:
    return any(map(is_secret, _walk(value)))


def conceal(values: PropertyMap, like: Mapping[str, object]) -> PropertyMap:
    """Returns `values` with a secret marker wherever `like` has one."""
    # Imported here, because the plugin starts without Pydantic.
    from pydantic.alias_generators import to_camel

    hidden = {key if key in values else to_camel(key): item for key, item in like.items() if has_secret(item)}
    return {key: _conceal(item, hidden[key]) if key in hidden else item for key, item in values.items()}


def _conceal(value: object, like: object) -> object:
    if (
        isinstance(value, dict)
        and isinstance(like, dict)
        and not (is_secret(like) or is_secret(value))
        and all(key in value for key, item in like.items() if has_secret(item))
    ):
        return conceal(value, like)
    # Validation may have reordered a list or renamed a key, so the secret could be anywhere in the value.
    return secret(value)


def scrub(text: str, *property_maps: object) -> str:
    """Redacts from `text` the secrets in `property_maps`, since a cloud's error message may quote them."""
    found = {
        spelling
        for marked in _walk(list(property_maps))
        if is_secret(marked)
        for item in _walk(reveal(marked))
        # Redacting a very short value, such as "1", would garble the message and protect nothing.
        if isinstance(item, str) and len(item) >= 4
        for spelling in (item, item.lower(), json.dumps(item)[1:-1], repr(item)[1:-1])
    }
    for spelling in sorted(found, key=len, reverse=True):
        text = text.replace(spelling, "[secret]")
        # Quoting for a shell, a URL or nested JSON changes only the punctuation, so the secret's words are
        # also matched with any punctuation between them.
        words, lowered = re.findall(r"[a-z0-9]+", spelling.lower()), text.lower()
        if sum(map(len, words)) >= 4 and all(word in lowered for word in words):
            text = re.sub(_PUNCTUATION.join(words), "[secret]", text, flags=re.IGNORECASE)
    return text


def own_settings(bag: PropertyMap) -> PropertyMap:
    """A provider's inputs, without those that the engine adds."""
    return {key: value for key, value in bag.items() if key not in ("version", "pluginDownloadURL")}
