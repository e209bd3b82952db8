"""Iteration over the resources of NDJSON files, with errors that name file and line but quote no value."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from intellicare.errors import InputError

type Element = dict[str, Any]  # a resource or one of its JSON objects

_MAX_LINE_BYTES = 256 << 20
_TYPE_PATTERN = re.compile(rb'"resourceType"\s*:\s*"(\w+)"')
_VOID_STATUSES = frozenset({"entered-in-error", "cancelled", "not-done", "draft", "planned"})


class ElementError(Exception):
    """An invalid element of a resource. The message names the element and quotes no value."""


def _iterate_lines(file: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            for line_number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES), b""), 1):
                if len(line) == _MAX_LINE_BYTES:
                    raise InputError(f"{file}, line {line_number} exceeds {_MAX_LINE_BYTES >> 20} MiB")
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield line_number, line
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(
            f"{file} is truncated, damaged or not a gzip file; download or export it again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def _parse_resource(line: bytes) -> Element:
    try:
        resource = orjson.loads(line)
    except orjson.JSONDecodeError:
        resource = None
    if not isinstance(resource, dict):
        raise ElementError("expected one complete JSON object in UTF-8; NDJSON has one resource per line")
    if resource.get("resourceType") == "Bundle":
        raise ElementError("a Bundle is not read; write each entry's resource on its own line")
    return resource


class ResourceFiles:
    """The files of an export. After the first pass, only the files with a requested type are read."""

    def __init__(self, files: list[Path]) -> None:
        self._files = files
        self._types_by_file: dict[Path, set[bytes]] = {}

    def parse[T](self, parsers: Mapping[str, Callable[[Element], T]]) -> Iterator[T]:
        """Yield the result of `parsers[resourceType]` for each resource that is not void.

        Objects of another type or of none, such as the entries of an export's log, are skipped.
        """
        parsed_types = {name.encode() for name in (*parsers, "Bundle")}
        for file in self._files:
            if not parsed_types.isdisjoint(self._types_by_file.get(file, parsed_types)):
                self._types_by_file[file] = yield from _parse_file(file, parsers, parsed_types)


def _parse_file[T](
    file: Path, parsers: Mapping[str, Callable[[Element], T]], parsed_types: set[bytes]
) -> Generator[T, None, set[bytes]]:
    """Yield the results of `parsers`, and return the resource types of `file`."""
    file_types: set[bytes] = set()
    is_ndjson = file.name.lower().removesuffix(".gz").endswith((".ndjson", ".jsonl"))
    if not (is_ndjson or any(_TYPE_PATTERN.search(line) for _, line in _iterate_lines(file))):
        return file_types  # such as the export's manifest
    for line_number, line in _iterate_lines(file):
        line_types = _TYPE_PATTERN.findall(line)  # several if it has contained resources
        file_types.update(line_types)
        if line_types and parsed_types.isdisjoint(line_types) and line.endswith(b"}"):
            continue
        try:
            resource = _parse_resource(line)
            parse = parsers.get(resource.get("resourceType", ""))
            if parse is None or resource.get("status") in _VOID_STATUSES:
                continue
            result = parse(resource)
        except ElementError as error:
            raise InputError(f"{file}, line {line_number}: {error}") from None
        except AttributeError, KeyError, TypeError:
            raise InputError(
                f"{file}, line {line_number}: an element is missing or does not have its FHIR R4 type"
            ) from None
        yield result
    return file_types
