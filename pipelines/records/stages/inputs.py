"""Validate the parameters, and fingerprint the input files."""

import contextlib
import os
from pathlib import Path

import shared

from intellicare.errors import InputError
from intellicare.io.files import write_json
from intellicare.io.fingerprint import compute_fingerprints, list_model_files
from intellicare.io.hashing import hash_to_hex
from intellicare.io.permissions import remove_stale_pipeline_files
from intellicare.records import rules
from intellicare.records.abstraction import task_config
from intellicare.records.evaluation import benchmarks
from intellicare.records.settings import Settings, load_settings
from intellicare.records.training import corpora
from intellicare.records.training.corpus_sampler import CORPUS_WEIGHTS
from intellicare.records.training.tuning import mix


def list_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, or the files under it, sorted."""
    return sorted(file for file in (path, *path.glob("*/**/*"), *path.glob("*")) if file.is_file())


def main(params: Settings) -> None:
    mix.validate_mix(params.tuning, corpora.CORPUS_NAMES)
    if unknown := [name for name in params.extraction.epochs if name not in corpora.CORPUS_NAMES]:
        raise InputError(f"extraction.epochs: {unknown[0]!r} is not one of {', '.join(corpora.CORPUS_NAMES)}")
    benchmarks.select_benchmarks(params.evaluation.benchmarks)
    if params.review.calibration not in (None, *CORPUS_WEIGHTS):
        raise InputError(f"review.calibration: choose null or one of {', '.join(CORPUS_WEIGHTS)}")
    with contextlib.chdir(shared.STUDY):  # fail on invalid task or rule files before tuning starts
        task_config.load_tasks(params.documents.tasks)
        rules.load_rules(params.documents.rules)
    documents, fingerprint_cache = params.documents, params.compute.store.parent / "fingerprints"
    config_paths = [shared.STUDY / name for name in (*documents.tasks, *documents.rules)]
    inputs = {
        "corpora": corpora.list_label_files(params.corpora),
        "llm": list_model_files(params.llm.model),
        "encoder": list_model_files(params.extraction.model),
        "vocabularies": [file for path in documents.vocabularies for file in list_files(path)],
        "documents": [file for path in (documents.path, *config_paths) if path for file in list_files(path)],
    }
    remove_stale_pipeline_files(shared.WORKSPACE)
    # DVC rejects a `params` entry that params.yaml omits, so stages depend on these files instead.
    write_json(params.extraction.model_dump(), shared.ARTIFACTS / "inputs" / "extraction.json")
    write_json(params.extraction.method, shared.ARTIFACTS / "inputs" / "extraction_method.json")
    for name, files in inputs.items():
        # Hash the paths too: a path determines the document's patient or split.
        relative_paths = b"\0".join(os.fsencode(os.path.relpath(file, shared.STUDY)) for file in files)
        digests = [hash_to_hex(relative_paths), *compute_fingerprints(files, fingerprint_cache)]
        write_json(digests, shared.ARTIFACTS / "inputs" / f"{name}.json")


if __name__ == "__main__":
    shared.run_stage(main, load_settings)
