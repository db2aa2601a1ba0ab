"""Writes YAML that Kubernetes' tools read as it was meant."""

import re
from collections.abc import Iterable

import yaml


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Go's parser takes more for a number or a boolean than PyYAML does, such as `1e3`, `0o7` and `y`.
    is_ambiguous = re.fullmatch(r"[-+.]*[0-9][-+.0-9a-fA-FoOxX_]*|[yYnN]", text)
    style = "|" if "\n" in text else '"' if is_ambiguous else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def to_yaml(documents: Iterable[object]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=2**30)
