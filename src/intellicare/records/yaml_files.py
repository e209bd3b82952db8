"""Reading rule and task files: YAML without duplicate keys or implicit scalar types."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from intellicare.yaml_loader import UniqueKeyLoader, read_yaml_mapping


class _Loader(UniqueKeyLoader):
    """Leaves scalars as strings for the schema to convert: YAML 1.1 reads `no` as false and `030` as 24."""


for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def read_mapping(file: Path) -> dict[str, Any]:
    """Return the top-level mapping of `file`. Every scalar is a string or None."""
    return read_yaml_mapping(file, _Loader)


def normalize_keyword(value: Any) -> Any:
    """Return a keyword, or a list of keywords, in lower case with single spaces."""
    if isinstance(value, list):
        return [normalize_keyword(item) for item in value]
    return " ".join(value.lower().split()) if isinstance(value, str) else value


def parse_list(value: Any) -> Any:
    """Return a scalar as a list of one item. A scalar with a separator is ambiguous and is refused."""
    if not isinstance(value, str):
        return value
    if "," in value or ";" in value:
        raise ValueError(f"write {value!r} as a list, such as [a, b], and quote an item that has a comma")
    return [value]


def reject_pattern(phrase: str) -> str:
    """Return `phrase`. Raise ValueError if it has wildcard, regular expression or query syntax."""
    # An asterisk before a digit is part of an allele, as in HLA-B*27.
    if re.search(r"\w", phrase) and re.search(r"\*(?!\d)|[|?\\]|^\^|\$$|[^\W\d]%|[a-z] OR [a-z]", phrase):
        raise ValueError(f"{phrase!r} is matched literally, not as a pattern; list each spelling as [a, b]")
    return phrase


type Keyword[T] = Annotated[T, BeforeValidator(normalize_keyword)]
type ScalarOrList[T] = Annotated[list[T], BeforeValidator(parse_list)]
