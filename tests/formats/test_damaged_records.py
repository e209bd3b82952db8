"""A missing or truncated file of a released tuned model or records directory gives a message."""

import pytest

from intellicare.errors import InputError
from intellicare.records import output_directory
from intellicare.records.inference import model_metadata
from intellicare.records.review import log

MODEL_FILES = (
    "chat_template.jinja",
    "config.json",
    "model.safetensors",
    "records.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


def test_damaged_model_file_is_named(extract_study):
    directory = extract_study("records") / "model"
    model_metadata.verify_files(directory)
    for name in MODEL_FILES:
        content = (directory / name).read_bytes()
        for size in (0, len(content) // 2):
            (directory / name).write_bytes(content[:size])
            with pytest.raises(InputError, match=f"{name} is truncated"):
                model_metadata.verify_files(directory)
        (directory / name).unlink()
        with pytest.raises(InputError, match=f"{name} is missing"):
            model_metadata.verify_files(directory)
        (directory / name).write_bytes(content)


def test_missing_uncertainty_model_is_named(extract_study):
    directory = extract_study("records") / "records"
    (directory / output_directory.UNCERTAINTY_FILE).unlink()
    with pytest.raises(InputError, match=f"{output_directory.UNCERTAINTY_FILE} is missing"):
        output_directory.verify_files(directory)


def test_truncated_review_log_is_detected_without_verdict_count(extract_study):
    directory = extract_study("records") / "records"
    lines = (directory / log.LOG_PATH).read_bytes().splitlines(keepends=True)
    assert len(list(log.read_verdicts(directory))) == len(lines)
    for line_count in (0, 1, len(lines) // 2, len(lines) - 3):
        (directory / log.LOG_PATH).write_bytes(b"".join(lines[:line_count]))
        with pytest.raises(InputError, match=r"log\.jsonl is truncated or missing"):
            list(log.read_verdicts(directory))
