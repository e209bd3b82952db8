"""The tasks of `tasks.yaml`: prompt rendering, and serialization and parsing of responses."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pydantic_core
import yaml

from intellicare.llm.interface import Schema
from intellicare.llm.json_reply import extract_json


class TaskDefinition(NamedTuple):
    instruction: str
    prompt: str
    schema: Schema
    scorer: Literal["spans", "fields", "exact"]


TASKS = {
    name: TaskDefinition(**task)
    for name, task in yaml.safe_load(Path(__file__).with_name("tasks.yaml").read_bytes()).items()
}
# The mention tasks that `structure` runs. Each is also the `kind` of its mentions.
KINDS = ("conditions", "medications", "procedures", "labs", "vitals")


class TaskRequest(NamedTuple):
    task: str
    fields: dict[str, str]  # a value for each placeholder of the task's prompt


def format_numbered_list(options: Iterable[str]) -> str:
    """Format `options` as a numbered list, for the `candidates` field of a request."""
    return "\n".join(f"{number} {' '.join(option.split())}" for number, option in enumerate(options, 1))


def render_prompt(request: TaskRequest, include_instruction: bool) -> str:
    # Each line starts with a space, as each quotation in a response does, so that a word has the same
    # tokens in both. A small model copies identical tokens far more reliably.
    fields = {
        name: " " + re.sub(r" ?\n\s*", "\n ", re.sub(r"[^\S\n]+", " ", value.strip()))
        for name, value in request.fields.items()
    }
    task = TASKS[request.task]
    return (f"{task.instruction}\n\n" if include_instruction else "") + task.prompt.format(**fields)


def _add_leading_spaces(value: Any, schema: Schema) -> Any:
    if schema.get("type") == "array":
        return [_add_leading_spaces(item, schema["items"]) for item in value]
    if schema.get("type") == "object":
        return {
            key: _add_leading_spaces(value[key], property_schema)
            for key, property_schema in schema["properties"].items()
            if key in value
        }
    return " " + " ".join(value.split()) if schema.get("type") == "string" else value


def format_completion(task: str, answer: Any) -> str:
    """Serialize `answer` as the target completion for `task`."""
    return json.dumps(
        _add_leading_spaces(answer, TASKS[task].schema), ensure_ascii=False, separators=(",", ":")
    )


def _strip_strings(value: Any) -> Any:
    if isinstance(value, list):
        return [_strip_strings(item) for item in value]
    if isinstance(value, dict):
        return {key: _strip_strings(item) for key, item in value.items()}
    return value.strip() if isinstance(value, str) else value


def parse_completion(text: str) -> Any:
    """Parse the JSON in `text`. Return the complete part of truncated JSON, or None if there is none."""
    try:
        return _strip_strings(pydantic_core.from_json(extract_json(text), allow_partial=True))
    except ValueError:
        return None
