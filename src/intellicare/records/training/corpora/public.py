"""Readers of the public corpora. Each searches its directory recursively, as archive layouts vary."""

import contextlib
import csv
import io
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records.extraction.labels import SPLITS, Example
from intellicare.records.readers.heading_detection import list_headings
from intellicare.records.readers.section_types import get_section_type
from intellicare.records.tasks import TaskRequest, format_numbered_list
from intellicare.records.training.corpora import brat, items, pubtator
from intellicare.records.training.corpora.items import CorpusItem

MTS_SECTIONS = {
    "CC": "chief complaint",
    "GENHX": "present illness",
    "PASTMEDICALHX": "medical history",
    "PASTSURGICAL": "surgical history",
    "FAM/SOCHX": "family or social history",
    "GYNHX": "gynecologic history",
    "OTHER_HISTORY": "other history",
    "MEDICATIONS": "medications",
    "ALLERGY": "allergies",
    "IMMUNIZATIONS": "immunizations",
    "ROS": "review of systems",
    "EXAM": "exam",
    "LABS": "labs",
    "IMAGING": "imaging",
    "PROCEDURES": "procedures",
    "EDCOURSE": "emergency course",
    "ASSESSMENT": "assessment",
    "DIAGNOSIS": "diagnosis",
    "PLAN": "plan",
    "DISPOSITION": "disposition",
}
PUBMEDQA_VALIDATION_SIZE = 100  # of the 500 questions outside the official test


@contextlib.contextmanager
def _locate_corpus_file(directory: Path, name: str) -> Iterator[Path]:
    """Yield the file `name`, and convert parse errors to an InputError that advises a new download."""
    remedy = f"remove {directory} and run `intellicare fetch {directory.name}`"
    matches = items.list_visible_files(directory, name)
    if not matches:
        raise InputError(f"{directory} lacks {name}; {remedy}")
    try:
        yield matches[0]
    except KeyError, TypeError, ValueError, AttributeError, csv.Error:
        raise InputError(f"{matches[0]} does not match the published format; {remedy}") from None


def _read_abstracts(directory: Path, pattern: str, parts: tuple[str, str, str]) -> Iterator[CorpusItem]:
    for split, part in zip(SPLITS, parts, strict=True):
        with _locate_corpus_file(directory, pattern.format(part)) as path:
            yield from (
                CorpusItem(split, document, document.id) for document in pubtator.read_documents(path)
            )


def _read_ncbi_disease(directory: Path) -> Iterator[CorpusItem]:
    return _read_abstracts(directory, "NCBI{}set_corpus.txt", ("train", "develop", "test"))


def _read_bc5cdr(directory: Path) -> Iterator[CorpusItem]:
    return _read_abstracts(directory, "CDR_{}Set.PubTator.txt", ("Training", "Development", "Test"))


def _read_maccrobat(directory: Path) -> Iterator[CorpusItem]:
    # The 2018 and 2020 releases label the same reports. Where both are unpacked, the later one sorts last.
    reports = {Path(document.id).name: document for document in brat.read_documents(directory)}
    for pmid, document in reports.items():
        yield CorpusItem(items.assign_split(pmid), document._replace(id=pmid), pmid)


def _read_csv_rows(path: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(items.read_text(path), newline=""))


def _read_mts_dialog(directory: Path) -> Iterator[CorpusItem]:
    from intellicare.records.readers import sections

    for split, part in (
        ("train", "TrainingSet"),
        ("valid", "ValidationSet"),
        ("test", "TestSet-1-MEDIQA-Chat-2023"),
        ("test", "TestSet-2-MEDIQA-Sum-2023"),
    ):
        with _locate_corpus_file(directory, f"MTS-Dialog-{part}.csv") as path:
            for row in _read_csv_rows(path):
                section = MTS_SECTIONS[row["section_header"].strip()]
                yield CorpusItem(
                    split, Example(sections.build_section_request(row["section_text"]), section, (section,))
                )


def _extract_section_examples(note: str) -> Iterator[Example]:
    """Yield each section body, labelled by its heading. Headings not in upper case are subheadings."""
    from intellicare.records.readers import sections

    headings = [match for match in list_headings(note) if match[2].isupper()]
    for (_, start, heading), (end, _, _) in itertools.pairwise([*headings, (len(note), 0, "")]):
        if (section := get_section_type(heading)) and (body := note[start:end].strip()):
            yield Example(sections.build_section_request(body), section, (section,))


def _read_aci_bench(directory: Path) -> Iterator[CorpusItem]:
    # The archive has other files of the same names, with other transcripts.
    nested_directories = [
        path.parent
        for path in items.list_visible_files(directory, "train.csv")
        if path.parent.name == "challenge_data"
    ]
    for split, part in (
        ("train", "train"),
        ("valid", "valid"),
        ("test", "clinicalnlp_taskB_test1"),
        ("test", "clinicalnlp_taskC_test2"),
        ("test", "clef_taskC_test3"),
    ):
        with _locate_corpus_file(
            directory, f"challenge_data/{part}.csv" if nested_directories else f"{part}.csv"
        ) as path:
            yield from (
                CorpusItem(split, example)
                for row in _read_csv_rows(path)
                for example in _extract_section_examples(row["note"])
            )


def _read_pubmedqa(directory: Path) -> Iterator[CorpusItem]:
    with _locate_corpus_file(directory, "test_ground_truth.json") as path:
        splits = dict.fromkeys(json.loads(items.read_text(path)), "test")
    with _locate_corpus_file(directory, "ori_pqal.json") as path:
        rows = json.loads(items.read_text(path))
        non_test_pmids = sorted(rows.keys() - splits.keys(), key=items.hash_to_fraction)
        splits |= dict.fromkeys(non_test_pmids[:PUBMEDQA_VALIDATION_SIZE], "valid")
        for pmid, row in rows.items():
            # LONG_ANSWER, the abstract's conclusion, would leak the label.
            question = TaskRequest("yes_no", {"text": " ".join(row["CONTEXTS"]), "question": row["QUESTION"]})
            yield CorpusItem(splits.get(pmid, "train"), Example(question, row["final_decision"]), pmid)


def _read_medmcqa(directory: Path) -> Iterator[CorpusItem]:
    """Yield the development file as the test split, because the test answers are not public."""
    with _locate_corpus_file(directory, "dev.json") as path:
        for _, line in items.read_lines(path):
            row = json.loads(line)
            if row["cop"] not in (1, 2, 3, 4):  # some copies use zero-based options
                raise ValueError
            options = format_numbered_list(row[f"op{letter}"] for letter in "abcd")
            question = TaskRequest("choice", {"question": row["question"], "candidates": options})
            yield CorpusItem("test", Example(question, row["cop"]))


PUBLIC_READERS: dict[str, Callable[[Path], Iterator[CorpusItem]]] = {
    "ncbi_disease": _read_ncbi_disease,
    "bc5cdr": _read_bc5cdr,
    "maccrobat": _read_maccrobat,
    "mts_dialog": _read_mts_dialog,
    "aci_bench": _read_aci_bench,
    "pubmedqa": _read_pubmedqa,
    "medmcqa": _read_medmcqa,
}
