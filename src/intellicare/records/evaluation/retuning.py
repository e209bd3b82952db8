"""Retunes a model on completely labelled documents, and measures the change on held-out patients."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from intellicare.errors import InputError
from intellicare.io.files import create_private_directory, write_atomically
from intellicare.io.temporary import create_temporary_directory
from intellicare.records import output_directory, pipeline, schema
from intellicare.records.extraction.labels import SPLITS, AnnotatedDocument
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.review.labelled import assign_patient_split, count_matches, read_labelled_documents
from intellicare.records.row_types import Row
from intellicare.records.training.confidence import FOLD_COUNT
from intellicare.records.training.corpora import items, jsonl

type PatientDocument = tuple[str, AnnotatedDocument]  # the patient's id, and a document


def load_labelled_documents(records_directory: Path) -> list[PatientDocument]:
    if not (documents := read_labelled_documents(records_directory)):
        raise InputError(
            f"{records_directory} has no completely labelled document; "
            "mark some in `intellicare records review serve`"
        )
    return documents


def write_labels(documents: Sequence[PatientDocument], path: Path) -> None:
    rows = (
        {"format": jsonl.FORMAT_VERSION, "patient": patient_id, "split": assign_patient_split(patient_id)}
        | {"id": document.id, "text": document.text, "kinds": document.kinds}
        | {"mentions": [mention._asdict() for mention in document.mentions]}
        for patient_id, document in documents
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(
            "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        )


def split_documents(documents: Sequence[PatientDocument]) -> dict[str, list[AnnotatedDocument]]:
    """Split `documents` by patient. A text that recurs is kept once, in the earliest of its splits.

    If calibration would have fewer than FOLD_COUNT documents, it gets whole patients from training.
    """
    groups = {split: defaultdict[str, list[AnnotatedDocument]](list) for split in SPLITS}
    seen_texts = set[str]()
    for patient_id, document in sorted(
        documents, key=lambda pair: SPLITS.index(assign_patient_split(pair[0]))
    ):
        if (text := items.normalize_text(document.text)) not in seen_texts:
            seen_texts.add(text)
            groups[assign_patient_split(patient_id)][patient_id].append(document)
    while groups["train"] and sum(map(len, groups["valid"].values())) < FOLD_COUNT:
        groups["valid"].update([groups["train"].popitem()])
    return {split: list(itertools.chain(*patients.values())) for split, patients in groups.items()}


def _extract_mentions(
    documents: Sequence[AnnotatedDocument], settings: PipelineSettings, directory: Path
) -> dict[int, list[Row]]:
    """Run `structure` on the texts of `documents`. Return each one's final mentions, at its own offsets."""
    for index, document in enumerate(documents):
        (directory / "input" / str(index)).mkdir(parents=True)
        (directory / "input" / str(index) / "document.txt").write_bytes(document.text.encode())
    pipeline.structure(directory / "input", directory / "output", settings)
    # The reader may divide a file into several documents, and normalize their characters.
    offset_maps, rows = dict[str, list[int]](), defaultdict[int, list[Row]](list)
    cursors = Counter[str]()
    for part in output_directory.load_rows(schema.DOCUMENT_SPEC, directory / "output"):
        source, offsets = documents[int(part["patient_id"])].text, []
        for character in part["text"]:
            cursor = cursors[part["patient_id"]]
            offset = cursor if character.isspace() else source.find(character, cursor)
            offsets.append(max(offset, cursor))
            cursors[part["patient_id"]] = cursor if character.isspace() or offset < 0 else offset + 1
        offset_maps[part["document_id"]] = offsets
    for row in output_directory.load_rows(schema.MENTION_SPEC, directory / "output"):
        offsets = offset_maps[row["document_id"]]
        rows[int(row["patient_id"])].append(
            {**row, "start": offsets[row["start"]], "end": offsets[row["end"] - 1] + 1}
        )
    return rows


def measure_model(
    documents: Sequence[AnnotatedDocument],
    model_directory: Path,
    settings: PipelineSettings,
    work_directory: Path,
) -> dict[str, Any]:
    """Return the accepted share, its precision and the recall of a model, by exact span and kind."""
    document_config = settings.documents.model_copy(update={"encoding": "utf-8"})
    review_config = settings.review.model_copy(update={"profile": "standard"})
    settings = settings.replace_model(model_directory).model_copy(
        update={"documents": document_config, "review": review_config}
    )
    with create_temporary_directory(work_directory) as directory:
        rows_by_document = _extract_mentions(documents, settings, directory)
    counts = Counter[str]()
    for index, document in enumerate(documents):
        labels = [mention for mention in document.mentions if mention.kind in document.kinds]
        rows = [row for row in rows_by_document[index] if row["kind"] in document.kinds]
        accepted_rows = [row for row in rows if row["status"] == schema.ACCEPTED]
        counts += count_matches(labels, rows)
        counts.update(
            proposed=len(rows),
            accepted=len(accepted_rows),
            right=count_matches(labels, accepted_rows)["found"],
        )
    ratios = {
        "accepted_share": ("accepted", "proposed"),
        "accepted_precision": ("right", "accepted"),
        "precision": ("found", "proposed"),
        "recall": ("found", "labels"),
    }
    return {name: counts[name] for name in ("labels", "proposed", "accepted")} | {
        name: counts[numerator] / counts[denominator] if counts[denominator] else None
        for name, (numerator, denominator) in ratios.items()
    }


def retune_and_compare(
    documents: Sequence[PatientDocument], base_directory: Path, model_directory: Path, settings: Any
) -> dict[str, Any]:
    """Write the retuned model to `model_directory`, and return counts and rates only."""
    from intellicare.records.training.retune import retune_model

    if not base_directory.is_dir():
        raise InputError(f"{base_directory} is not the directory of a tuned model; pass --model")
    if model_directory.exists() and any(model_directory.iterdir()):
        raise InputError(f"{model_directory} is not empty; give --out a new directory")
    splits = split_documents(documents)
    if empty_splits := [split for split in SPLITS if not splits[split]]:
        raise InputError(
            f"no labelled patient falls in the {' or '.join(empty_splits)} split; "
            "label documents of more patients (20 or more)"
        )
    retune_model(base_directory, model_directory, splits["train"], splits["valid"], settings)
    create_private_directory(model_directory)  # its weights and lexicon derive from patient data
    # `review.calibration` may name another corpus, whereas the new calibration is that of these labels.
    own_settings = settings.model_copy(
        update={"review": settings.review.model_copy(update={"calibration": None})}
    )
    return {
        "documents": {split: len(members) for split, members in splits.items()},
        "target_precision": settings.review.precision,
        "before": measure_model(splits["test"], base_directory.resolve(), settings, model_directory),
        "after": measure_model(splits["test"], model_directory.resolve(), own_settings, model_directory),
    }


def format_rate(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.1%}"


def format_comparison(summary: dict[str, Any]) -> str:
    labels = {
        "accepted_share": "Accepted without review",
        "accepted_precision": f"Precision of those (target {summary['target_precision']:.1%})",
        "precision": "Precision of all proposals",
        "recall": "Recall",
    }
    rows = [
        [label, *(format_rate(summary[side][name]) for side in ("before", "after"))]
        for name, label in labels.items()
    ]
    return (
        "Tuned on {train} documents, calibrated on {valid}, and tested on {test} of other patients ".format(
            **summary["documents"]
        )
        + f"({summary['after']['labels']} mentions).\n"
        + tabulate(rows, ["", "Before", "After"])
    )
