"""Readers for `corpora.own`: brat directories, PubTator files, JSONL files and reviewed outputs."""

from pathlib import Path

from intellicare.errors import InputError
from intellicare.records.training.corpora import brat, items, pubtator
from intellicare.records.training.corpora.items import CorpusItem

_SPLIT_BY_DIRECTORY_NAME = {"train": "train", "valid": "valid", "dev": "valid", "test": "test"}


def _is_output_directory(path: Path) -> bool:
    return (path / "documents.parquet").is_file()


def list_label_files(path: Path) -> list[Path]:
    if _is_output_directory(path):
        patterns = (
            "manifest.json",
            "documents.parquet",
            "sections.parquet",
            "proposed/*",
            "review/log.jsonl",
        )
        return [file for pattern in patterns for file in sorted(path.glob(pattern))]
    if not path.exists():
        raise InputError(f"corpora.own names {path}, which does not exist; correct the path")
    return items.list_visible_files(path) if path.is_dir() else [path]


def _read_brat_items(directory: Path) -> list[CorpusItem]:
    """Return the brat documents in `directory` with their splits.

    A subdirectory with a split's name sets the split. Any other is a patient, unless it is the only one.
    """
    documents = brat.read_documents(directory)
    patients = {Path(document.id).parent for document in documents}
    corpus_items = []
    for document in documents:
        patient = Path(document.id).parent
        explicit_splits = [
            _SPLIT_BY_DIRECTORY_NAME[part]
            for part in map(str.lower, patient.parts)
            if part in _SPLIT_BY_DIRECTORY_NAME
        ]
        key = patient.parts[0] if patient.parts and len(patients) > 1 else items.normalize_text(document.text)
        corpus_items.append(
            CorpusItem(explicit_splits[0] if explicit_splits else items.assign_split(key), document)
        )
    return corpus_items


def read_items(path: Path) -> list[CorpusItem]:
    list_label_files(path)
    if _is_output_directory(path):
        from intellicare.records.review import labelled
        from intellicare.records.review.examples import build_training_examples

        # Reviewed values are mostly low-confidence ones, so they would bias a held-out split.
        return [CorpusItem("train", value) for value in build_training_examples(path)] + [
            CorpusItem(labelled.assign_patient_split(patient_id), document)
            for patient_id, document in labelled.read_labelled_documents(path)
        ]
    if path.is_dir():
        return _read_brat_items(path)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        from intellicare.records.training.corpora import jsonl

        return jsonl.read_items(path)
    if path.suffix.lower() == ".ann":
        raise InputError(f"corpora.own names {path}, which is one brat file; specify its directory")
    return [
        CorpusItem(items.assign_split(items.normalize_text(value.text)), value)
        for value in pubtator.read_documents(path)
    ]
