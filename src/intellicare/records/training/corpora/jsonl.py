"""The JSONL label format. Each line is a document with its mentions, or one request with its answer."""

import functools
import json
import string
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from intellicare.errors import InputError
from intellicare.io.files import write_atomically
from intellicare.io.formats import check_format_version
from intellicare.records.extraction.labels import SPLITS, AnnotatedDocument, Example, Mention, Split
from intellicare.records.tasks import TASKS, TaskRequest
from intellicare.records.training.corpora import items
from intellicare.records.training.corpora.items import CorpusItem

FORMAT_VERSION = 1

_STRING_SCHEMA = {"type": "string"}
_ID_SCHEMA = {"type": ["string", "integer"]}


def _build_object_schema(required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    properties = required | optional
    return {
        "type": "object",
        "required": [*required],
        "properties": properties,
        "additionalProperties": False,
    }


@functools.cache
def _build_validator(task: str | None) -> Draft202012Validator:
    """Return the validator for an example of `task`, or for a document if `task` is None."""
    common_properties = {"format": {}, "id": _ID_SCHEMA, "patient": _ID_SCHEMA, "split": {"enum": [*SPLITS]}}
    if task:
        slots = {
            name: _STRING_SCHEMA for _, name, _, _ in string.Formatter().parse(TASKS[task].prompt) if name
        }
        required = {
            "task": _STRING_SCHEMA,
            "fields": _build_object_schema(slots, {}),
            "answer": TASKS[task].schema,
        }
        return Draft202012Validator(
            _build_object_schema(
                required, common_properties | {"concepts": {"type": "array", "items": _STRING_SCHEMA}}
            )
        )
    kind, offset = {"enum": [*items.MENTION_TASKS]}, {"type": "integer", "minimum": 0}
    mention = _build_object_schema(
        {"kind": kind, "start": offset, "end": offset},
        {
            "text": _STRING_SCHEMA,
            "code": {"type": ["string", "null"], "pattern": "^[^:]+:.+$"},
            "attributes": {**TASKS["attributes"].schema, "type": ["object", "null"]},
        },
    )
    required = {
        "text": _STRING_SCHEMA,
        "kinds": {"type": "array", "items": kind, "uniqueItems": True},
        "mentions": {"type": "array", "items": mention},
    }
    return Draft202012Validator(_build_object_schema(required, common_properties))


def _parse_line(location: str, line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except ValueError, RecursionError:
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{location}: not a JSON object; write one complete object on each line")
    remedy = f'add "format": {FORMAT_VERSION}, or upgrade IntelliCare'
    check_format_version(row.get("format"), FORMAT_VERSION, f"{location}: the object", remedy)
    if "task" in row and row["task"] not in list(TASKS):
        raise InputError(f"{location}: unknown task; choose one of {', '.join(TASKS)}")
    if error := best_match(_build_validator(row.get("task")).iter_errors(row)):
        # jsonschema's message quotes the value, which may be patient data.
        schema: Any = error.schema
        rule = {
            "required": f"must have the keys {', '.join(schema.get('required', ()))}",
            "additionalProperties": f"may have only the keys {', '.join(schema.get('properties', ()))}",
            "pattern": "must be written VOCABULARY:CODE",
            "const": "must be true, or left out",
        }.get(str(error.validator), f"must meet {error.validator}: {json.dumps(error.validator_value)}")
        raise InputError(f"{location}: {error.json_path[2:] or 'the line'} {rule}")
    return row


def _build_document(location: str, default_id: str, row: dict[str, Any]) -> AnnotatedDocument:
    text, mentions = row["text"], []
    for index, mention in enumerate(row["mentions"]):
        start, end = int(mention["start"]), int(mention["end"])
        if (
            not items.matches_span(text, start, end, mention.get("text", text[start:end]))
            or text[start:end].isspace()
        ):
            raise InputError(
                f"{location}: the offsets of mentions[{index}] do not match its text; "
                "count characters from 0, with an exclusive end"
            )
        if (
            mention["kind"] not in row["kinds"]
            and mention.get("attributes") is None
            and not mention.get("code")
        ):
            raise InputError(f"{location}: the kind of mentions[{index}] is not in kinds; add it there")
        mentions.append(Mention(mention["kind"], start, end, mention.get("code"), mention.get("attributes")))
    return AnnotatedDocument(str(row.get("id", default_id)), text, tuple(row["kinds"]), mentions)


def read_items(path: Path) -> list[CorpusItem]:
    """Return the items in `path`. A line without `split` is assigned by hashing its patient or text."""
    corpus_items, patient_splits = [], dict[str, str]()
    rows = [(location, _parse_line(location, line)) for location, line in items.read_lines(path)]
    for location, row in rows:
        has_patient_split = "patient" in row and "split" in row
        if has_patient_split and patient_splits.setdefault(str(row["patient"]), row["split"]) != row["split"]:
            raise InputError(f"{location}: an earlier line puts this patient in another split; choose one")
    for row_number, (location, row) in enumerate(rows, 1):
        value: AnnotatedDocument | Example
        if "task" in row:
            question = TaskRequest(row["task"], row["fields"])
            value = Example(question, row["answer"], tuple(row.get("concepts", ())))
            text = row["fields"].get("text") or json.dumps(row["fields"], sort_keys=True)
        else:
            value, text = _build_document(location, f"{path.stem}/{row_number}", row), row["text"]
        key = str(row.get("patient", items.normalize_text(text)))
        corpus_items.append(
            CorpusItem(row.get("split") or patient_splits.get(key) or items.assign_split(key), value)
        )
    if not corpus_items:
        raise InputError(f"{path} is empty; add labels, or remove it from corpora.own")
    return corpus_items


def write_split(split: Split, path: Path, split_name: str | None = None) -> None:
    """Write `split` to `path`. If `split_name` is set, each line gets it as its `split` key."""
    rows: list[dict[str, Any]] = [
        item._asdict() | {"mentions": [mention._asdict() for mention in item.mentions]}
        for item in split.documents
    ]
    rows += [
        item.question._asdict() | {"answer": item.answer, "concepts": [*item.concepts]}
        for item in split.examples
    ]
    common_fields = {"format": FORMAT_VERSION} | ({"split": split_name} if split_name else {})
    with write_atomically(path) as temporary_path:
        temporary_path.touch(0o600)
        lines = (json.dumps(common_fields | row, ensure_ascii=False) + "\n" for row in rows)
        temporary_path.write_bytes("".join(lines).encode())
