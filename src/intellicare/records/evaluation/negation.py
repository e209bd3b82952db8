"""Findings and their negation in the NegEx test kit: real clinical sentences that no model is trained on."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.records.evaluation import scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.tasks import KINDS
from intellicare.records.text import find_occurrences
from intellicare.records.training.corpora import items
from intellicare.records.training.proposals import tag_documents


def read_sentences(directory: Path, split: str) -> list[AnnotatedDocument]:
    """Return one document for each labelled finding. Sentences are hashed to `valid` and `test` equally."""
    documents = []
    for file in items.list_visible_files(directory, "*.tsv"):
        rows = csv.reader(io.StringIO(items.read_text(file), newline=""), delimiter="\t")
        for row in filter(None, rows):
            if len(row) != 4 or row[3].strip() not in ("Affirmed", "Negated"):
                raise InputError(
                    f"{file}, line {rows.line_num}: expected a number, a phrase, a sentence, and Affirmed or "
                    "Negated, separated by tabs"
                )
            number, phrase, sentence, label = row
            spans = find_occurrences(sentence, phrase.upper())
            if spans and (items.hash_to_fraction(items.normalize_text(sentence)) < 0.5) == (split == "valid"):
                start, end = spans[0]
                # The kit marks the finding with capitals, which would reveal it.
                text = (
                    sentence
                    if sentence.isupper()
                    else sentence[:start] + sentence[start:end].lower() + sentence[end:]
                )
                mention = Mention("conditions", start, end, None, {"negated": label.strip() == "Negated"})
                documents.append(AnnotatedDocument(number, text, ("conditions",), [mention]))
    return documents


def score_findings(
    documents: Sequence[AnnotatedDocument], predictions: Sequence[Sequence[tuple[int, int, bool]]]
) -> dict[str, Any]:
    """Score predicted (start, end, is_negated) mentions. The one with the largest overlap is compared."""
    pairs = []
    for document, predicted in zip(documents, predictions, strict=True):
        (label,) = document.mentions
        overlaps = [(min(end, label.end) - max(start, label.start), flag) for start, end, flag in predicted]
        overlap, is_negated = max(overlaps, key=lambda pair: pair[0], default=(0, False))
        if overlap > 0:
            pairs.append((bool((label.attributes or {})["negated"]), is_negated))
    correct_count = sum(map(all, pairs))
    expected_count, predicted_count = (sum(pair[side] for pair in pairs) for side in (0, 1))
    return {
        "found": scorers.compute_ratio(len(pairs), len(documents)),
        "negation": scorers.compute_f1(correct_count, expected_count, correct_count, predicted_count),
    }


def evaluate_negex(run: EvaluationRun) -> dict[str, Any]:
    documents = run.sample_cases(read_sentences(run.settings.corpora.path / "negex", run.split))
    if not documents or not run.tuned.tagger:
        return {}
    # Most labelled findings are conditions, but some are results, as in "left atrial size is normal".
    tagged = tag_documents(run.tuned.tagger, [document._replace(kinds=KINDS) for document in documents])

    def score_kinds(kinds: Sequence[str]) -> dict[str, Any]:
        predictions = [
            [(*mention[1:3], mention.assertion == "negated") for mention in mentions if mention.kind in kinds]
            for mentions in tagged
        ]
        return score_findings(documents, predictions)

    return {"cases": len(documents), "tuned": score_kinds(["conditions"]), "all_kinds": score_kinds(KINDS)}
