"""Reads the base, a cluster's own capacity-scheduler.xml, and finds settings that Hadoop ignores."""

import difflib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import create_parser

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import is_absolute, number, pairs

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 16

_KNOWN_MISNOMERS = {
    "max-capacity": k.CEILING,
    "acl_administer_jobs": k.ADMINISTER,
    "acl_submit_jobs": k.SUBMIT,
}
_MAX_SPELLING_CHECKS = 200


@dataclass
class Base:
    """The keys of the configuration that the intent is added to, with the line of each in its file."""

    keys: dict[str, str]
    path: str | None = None
    lines: dict[str, int] = field(default_factory=dict)
    repeats: list[Problem] = field(default_factory=list)
    """A warning for each key that the file sets more than once."""

    def problem(self, key: str, message: str) -> Problem:
        line = f":{self.lines[key]}" if key in self.lines else ""
        return Problem(("base",), message, self.path and f"{self.path}{line}")


def default_base() -> Base:
    """The configuration that Hadoop ships: one queue, `default`, with all the capacity."""
    return Base({k.key(k.ROOT, "queues"): "default", k.key(k.DEFAULT, k.CAPACITY): "100"})


def _shown(key: str) -> str:
    """A key up to its first character that no key has, since what follows may be a value that slipped in."""
    return re.sub(r"(?s)[^\w./-].*", "…", key)


class _Reader(ContentHandler):
    """Its errors quote nothing from the file: a stray `<` turns part of a password into an element's name."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.base = Base({}, path)
        self.parser = create_parser(forbid_dtd=True)
        self.parser.setContentHandler(self)
        self.open_elements: list[str] = []
        self.children: dict[str, list[str]] = {}
        self.final: set[str] = set()
        self.line = 0

    def refusal(self, message: str) -> IntentError:
        return IntentError([Problem(("base",), message, f"{self.base.path}:{self.parser.getLineNumber()}")])

    def startElement(self, name: str, attrs: AttributesImpl) -> None:  # noqa: N802
        if not self.open_elements and name != "configuration":
            raise self.refusal("starts with another element, and Hadoop's files start with <configuration>")
        if name.rpartition(":")[2] == "include":
            raise self.refusal("includes another file, which is not followed. Copy its properties in")
        if len(self.open_elements) >= MAX_DEPTH:
            raise self.refusal(f"is nested more than {MAX_DEPTH} deep")
        if name == "property":
            self.children = {part: [attrs[part]] for part in ("name", "value", "final") if part in attrs}
            self.line = self.parser.getLineNumber() or 0
        elif self.open_elements[-1:] == ["property"]:
            self.children[name] = []
        elif self.open_elements[-1:] == ["configuration"] and name != "configuration":
            raise self.refusal("has another element where Hadoop reads only <property>. Correct or remove it")
        self.open_elements.append(name)

    def characters(self, content: str) -> None:
        if self.open_elements[-2:-1] == ["property"]:
            self.children.setdefault(self.open_elements[-1], []).append(content)

    def endElement(self, name: str) -> None:  # noqa: N802
        if self.open_elements.pop() != "property":
            return
        # Hadoop trims names but not values, since a value of one space is an ACL that admits nobody.
        key, value = "".join(self.children.get("name", ())).strip(), "".join(self.children.get("value", ()))
        if not key:
            raise self.refusal("has a <property> with no <name>. Correct or remove it")
        if not value:
            return
        if key in self.base.keys:
            used = "earlier value, which is final" if key in self.final else "later value"
            message = f"{_shown(key)} is set again on line {self.line}, and Hadoop uses only the {used}"
            self.base.repeats.append(self.base.problem(key, message))
        if key in self.final:
            return
        if "".join(self.children.get("final", ())) == "true":
            self.final.add(key)
        self.base.keys[key], self.base.lines[key] = value, self.line


def read_base(path: str) -> Base:
    def refusal(message: str, line: str = "") -> IntentError:
        return IntentError([Problem(("base",), message, f"{path}{line}")])

    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise refusal(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_BYTES:
        raise refusal(f"is over the limit of {MAX_BYTES // 2**20} MiB")
    if not content.strip():
        raise refusal("is empty")
    reader = _Reader(path)
    try:
        reader.parser.parse(io.BytesIO(content))
    except IntentError:
        raise
    except SAXParseException as error:
        message = f"is not well-formed XML in the encoding that it declares: {error.getMessage()}"
        raise refusal(message, f":{error.getLineNumber()}") from None
    except DefusedXmlException:
        raise refusal("has a <!DOCTYPE>, which is not read. Remove it, and write its entities out") from None
    except (LookupError, ValueError):
        raise refusal("declares an encoding that cannot be read. Save it as UTF-8") from None
    if not k.tree(reader.base.keys)[k.ROOT]:
        raise refusal(f"has no {k.key(k.ROOT, 'queues')}, so it is not a capacity-scheduler.xml")
    return reader.base


def ignored_settings(base: Base, gpu: str) -> Iterator[Problem]:
    """Warnings about mistakes in the base that Hadoop ignores without an error."""
    yield from base.repeats
    paths = k.tree(base.keys)
    spelling_checks = 0
    for key, value in base.keys.items():
        path, name = k.split(key, paths)
        if re.search(r"[\s=]", key):
            yield base.problem(key, f"{_shown(key)} has a space or line break, or =, so Hadoop ignores it")
        elif not path:
            rest = key.removeprefix(k.PREFIX)
            if "." in rest and f"{k.ROOT}.{rest.partition('.')[0]}" in paths:
                yield base.problem(key, f"Hadoop ignores {key}. Write {k.key(k.ROOT, rest)}")
        elif name.partition(".")[0] in k.QUEUE_KEYS:
            if is_absolute(value) and name.endswith(k.CAPACITY):
                yield from (base.problem(key, f"{key}: {each}") for each in _skipped_amounts(value, gpu))
        elif k.leaf_name(name) in k.QUEUE_KEYS:
            message = (
                f"Hadoop ignores {key}, since {name.partition('.')[0]} is not in {k.key(path, 'queues')}"
            )
            yield base.problem(key, message)
        elif (spelling_checks := spelling_checks + 1) <= _MAX_SPELLING_CHECKS:
            near = difflib.get_close_matches(name[:100].lower(), k.QUEUE_KEYS, n=1, cutoff=0.85)
            if meant := _KNOWN_MISNOMERS.get(name) or next(iter(near), None):
                yield base.problem(key, f"Hadoop ignores {key}. Did you mean {meant}?")


def _skipped_amounts(value: str, gpu: str) -> Iterator[str]:
    found = dict(pairs(value))
    for name, amount in found.items():
        if name not in ("memory", "vcores") and "/" not in name:
            yield f"Hadoop skips {name!r}, unless that is a resource type. It knows memory, vcores and {gpu}"
        elif number(amount) is None:
            yield f"Hadoop cannot read {name}={amount}. Write a whole number, and for memory Mi, Gi or Ti"
    if not number(found.get("memory", "")) and any(map(number, found.values())):
        yield "with no memory, Hadoop ignores the other amounts too"
