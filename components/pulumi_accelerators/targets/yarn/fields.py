"""Validated string types for YARN's configuration: queue paths, keys, values, names and addresses."""

import re
from typing import Annotated
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from pydantic import AfterValidator

from pulumi_accelerators.intent.model import Text
from pulumi_accelerators.targets.yarn.planning.keys import QUEUE_KEYS, ROOT

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,254}")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def queue_path(text: str) -> str:
    """Checks a path and returns it from root, so `ml.vision` and `root.ml.vision` give the same."""
    if len(text) > 300:
        raise ValueError(f"a queue's path has at most 300 characters, and this has {len(text):,}")
    if text.strip() == ROOT:
        return ROOT
    names = text.strip().removeprefix(f"{ROOT}.").split(".")
    for name in names:
        if not _NAME.fullmatch(name):
            raise ValueError(
                f"{text!r} is not a queue's path. Write names of letters, digits, _ and -, with dots "
                "between them, as in ml.vision"
            )
        if name.lower() == ROOT or name in QUEUE_KEYS:
            raise ValueError(f"{name!r} is a word of the scheduler's own keys. Give the queue another name")
    return ".".join((ROOT, *names))


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not (re.fullmatch(pattern, text.strip()) and text.strip().isprintable()):
            raise ValueError(f"{text[:80]!r} is not {what}")
        return text.strip()

    return AfterValidator(check)


def _value(text: str) -> str:
    if not text:
        raise ValueError("is empty, which Hadoop takes for not set. Leave it out, or write ' ' for nobody")
    if bad := _NOT_IN_XML.search(text):
        raise ValueError(f"holds the character {bad[0]!r}, which Hadoop's XML cannot carry. Remove it")
    return text


def version_numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", text)[:3]))


def xml_text(value: str) -> str:
    # An XML parser reads a bare carriage return as a line feed.
    return escape(value, {"\r": "&#13;"})


def addresses(url: str) -> list[str]:
    return [each.strip().rstrip("/") for each in url.split(",")]


def _url(url: str) -> str:
    for address in addresses(url):
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or re.search(r"[\s@?#]", address) or not address.isprintable():
            # The message does not quote the address, since it may hold a password.
            raise ValueError(
                "should be the ResourceManager's web address, such as http://rm.example.com:8088, with no "
                "user or query. For an HA pair, write both with a comma between them"
            )
    return ",".join(re.sub(r"(?<!/)/(ws/v1/)?cluster(/.*)?$", "", each) for each in addresses(url))


Url = Annotated[str, AfterValidator(_url)]
Value = Annotated[Text, AfterValidator(_value)]
KeyName = Annotated[str, _matching(r"[!-~]{1,1000}", "a key, which has no spaces")]
Label = Annotated[Text, _matching(_NAME.pattern, "a node label, which has letters, digits, _ and -")]
Principal = Annotated[
    Text, _matching(r"[^\s,:*%{}]{1,255}", "one user or group. Write a list of names, without spaces")
]
ResourceName = Annotated[
    str,
    _matching(r"[A-Za-z0-9][A-Za-z0-9.-]*/[A-Za-z][A-Za-z0-9_.-]*", "a resource's name, as yarn.io/gpu is"),
]
HadoopVersion = Annotated[
    Text,
    _matching(r"[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}([.-].*)?", "a Hadoop version. Write three numbers: 3.4.2"),
]
