"""Shared helpers for the tests of the records pipeline."""

import os
from pathlib import Path

import support

from intellicare.config_base import resolve_paths, validate_config
from intellicare.records import schema, tasks
from intellicare.records.inference.model import TaskResponse
from intellicare.records.settings import DEFAULTS, Settings
from intellicare.yaml_loader import read_yaml_mapping

# The model of the benchmarks.
TUNED_MODEL = Path(
    os.environ.get("INTELLICARE_RECORDS_MODEL", support.ROOT / "pipelines/records/artifacts/model")
).resolve()


def create_settings(root, changes=None):
    """Return the default settings of a study at `root`, with `changes` as {"section.key": value}."""
    values = read_yaml_mapping(DEFAULTS)
    for key, value in (changes or {}).items():
        section, name = key.split(".")
        values[section][name] = value
    return resolve_paths(validate_config(Settings, values, "params.yaml"), root)


def create_headers(documents, **columns):
    """Return a proposed header without warnings for each of `documents`, overridden by `columns`."""
    return [
        {name: document.get(name) for name in schema.HEADERS.names}
        | {"item_id": document["document_id"], "start": 0, "end": len(document["text"]), "origin": "coded"}
        | {"digest": schema.create_id(document["text"])}
        | columns
        for document in documents
    ]


class ScriptedModel:
    """A stub for `Model` that responds to each request with `reply(request)`."""

    def __init__(self, reply):
        self.reply, self.requests = reply, []

    def run_tasks(self, requests, *, sampled=False):
        self.requests += requests
        values = [
            tasks.parse_completion(tasks.format_completion(request.task, self.reply(request)))
            for request in requests
        ]
        return [
            TaskResponse(value, -0.01, [-0.01] * len(value) if isinstance(value, list) else [], [], False)
            for value in values
        ]
