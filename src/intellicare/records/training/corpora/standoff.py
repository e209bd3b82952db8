"""One brat document: NAME.txt and the standoff annotations in NAME.ann."""

import re
from pathlib import Path
from typing import NamedTuple

from intellicare.errors import InputError
from intellicare.records.training.corpora import items

_LINE_PATTERNS = {
    "T": r"(T\S+)\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)\s(.*)",
    "E": r"(E\S+)\s+[^\s:]+:(\S+).*",
    "R": r"R\S+\s+(\S+) [^\s:]+:(\S+) [^\s:]+:(\S+).*",
    "A": r"A\S+\s+(\S+) (\S+) ?(\S*).*",
    "M": r"M\S+\s+(\S+) (\S+) ?(\S*).*",
    "N": r"N\S+\s+\S+ (\S+) ([^\s:]+:\S+).*",
    "#": r".*",
    "*": r".*",
}


class BratEntity(NamedTuple):
    type: str  # normalized by `items.normalize_type_name`, like the flags and relation names
    start: int
    end: int  # a discontinuous entity covers its gaps
    flags: dict[str, str]  # brat's attributes
    sources: list[tuple[str, str]]  # the name and first argument of each relation that targets this entity
    codes: list[str]


class BratDocument(NamedTuple):
    text: str
    entities: dict[str, BratEntity]


def _matches_fragments(text: str, offsets: list[int], expected_text: str) -> bool:
    joined = " ".join(text[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True))
    return max(offsets) <= len(text) and items.matches_span(joined, 0, len(joined), expected_text)


def _read_annotated_text(file: Path, spans: list[tuple[str, list[int], str]]) -> str:
    """Return the variant of `file` that the offsets match. Re-saving can change line endings and the BOM."""
    stored_text = items.read_text(file, "utf-8")
    without_bom = stored_text.removeprefix("\ufeff")
    lf_text = without_bom.replace("\r\n", "\n")
    variants = dict.fromkeys(
        [
            without_bom,
            lf_text,
            " " * (len(stored_text) - len(without_bom)) + without_bom,
            lf_text.replace("\n", "\r\n"),
        ]
    )
    mismatches = []
    for text in variants:
        mismatches.append(
            [
                location
                for location, offsets, entity_text in spans
                if not _matches_fragments(text, offsets, entity_text)
            ]
        )
        if not mismatches[-1]:
            return text
    raise InputError(
        f"{min(mismatches, key=len)[0]}: the text at these offsets of {file.name} is not the entity's; "
        "restore the text that was annotated, or correct the offsets"
    )


def read_document(path: Path) -> BratDocument:
    file = path.with_suffix(".TXT" if path.suffix.isupper() else ".txt")
    if not file.is_file():
        raise InputError(f"{path} has no {file.name} beside it; add the text that was annotated")
    parsed: dict[str, list[tuple[str, ...]]] = {letter: [] for letter in _LINE_PATTERNS}
    for location, line in items.read_lines(path):
        match = re.fullmatch(_LINE_PATTERNS[line[0]], line) if line[0] in _LINE_PATTERNS else None
        if not match:
            raise InputError(f"{location}: not a brat annotation; see https://brat.nlplab.org/standoff.html")
        parsed[line[0]].append((location, *match.groups()))

    entities, spans = {}, []
    for location, entity_id, entity_type, offset_text, entity_text in parsed["T"]:
        offsets = [int(number) for number in re.split("[ ;]", offset_text)]
        if entity_id in entities:
            raise InputError(f"{location}: an earlier entity has the same id; ids must be unique")
        entities[entity_id] = BratEntity(
            items.normalize_type_name(entity_type), min(offsets), max(offsets), {}, [], []
        )
        spans.append((location, offsets, entity_text))
    triggers = {event: trigger for _, event, trigger in parsed["E"]}

    def resolve_entity_id(location: str, entity_id: str) -> str:
        if (entity_id := triggers.get(entity_id, entity_id)) not in entities:
            raise InputError(f"{location}: it refers to an entity that the file lacks; remove the line")
        return entity_id

    for location, relation, source, target in parsed["R"]:
        entities[resolve_entity_id(location, target)].sources.append(
            (items.normalize_type_name(relation), resolve_entity_id(location, source))
        )
    for location, flag, target, value in parsed["A"] + parsed["M"]:
        if not target.startswith("R"):
            entities[resolve_entity_id(location, target)].flags[items.normalize_type_name(flag)] = (
                items.normalize_type_name(value)
            )
    for location, target, code in parsed["N"]:
        entities[resolve_entity_id(location, target)].codes.append(code)
    return BratDocument(_read_annotated_text(file, spans), entities)
