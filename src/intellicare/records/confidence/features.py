"""The input features of the confidence classifier."""

import collections
import math
import re
from collections.abc import Mapping, Sequence
from typing import cast

from intellicare.records import schema
from intellicare.records.confidence import lexicon
from intellicare.records.confidence.lexicon import Lexicon
from intellicare.records.row_types import DocumentRow, MentionRow, Row

ConfidenceFeatures = dict[str, float]

SCANNED = "scanned"
INEXACT = "inexact"
_SCAN_FEATURES = (SCANNED, "ocr_doubt")
_CUE_DISTANCE = 150  # characters on each side of a mention
_SENTENCE_END = re.compile(r"\.\s|\n")
# In the sentence of an affirmed mention, these indicate a negation that may have been missed.
_ABSENCE_CUE = re.compile(
    r"\b(?:not?\b|without|den[iy]|negative|resol|disappear|improv|correct|revers|ceas|stop|discontinu|refus"
    r"|differential|exclud|rule|prevent|plann)",
    re.IGNORECASE,
)


def _compute_uncertainty(log_probability: float | None) -> float:
    # On this scale 0.9, 0.99 and 0.999 are evenly spaced, as they are in a logistic model's output.
    return math.log(1e-3 - (log_probability or 0))


def _extract_common_features(row: Row) -> ConfidenceFeatures:
    ocr_confidence = row.get("ocr_confidence")
    return {
        "doubt": _compute_uncertainty(row["log_probability"]),
        "answer_doubt": _compute_uncertainty(row["answer_log_probability"]),
        "agreement": 1.0 if row.get("agreement") is None else row["agreement"],
        **({} if ocr_confidence is None else {SCANNED: 1.0, "ocr_doubt": 1 - ocr_confidence}),
    }


def _extract_tagger_features(row: MentionRow, text: str) -> ConfidenceFeatures:
    """Return the features of the assertion and the attributes, which only the tagger's confidence covers."""
    attribute_score = (row["answer_log_probability"] or 0) - (row["log_probability"] or 0)
    attribute_uncertainty = _compute_uncertainty(min(0.0, attribute_score))
    is_affirmed = row["assertion"] in ("affirmed", "historical")
    before = _SENTENCE_END.split(text[max(0, row["start"] - _CUE_DISTANCE) : row["start"]])[-1]
    after = _SENTENCE_END.split(text[row["end"] : row["end"] + _CUE_DISTANCE])[0]
    return {
        "presence_doubt": math.log(1.001 - (row["agreement"] or 0)),
        "attribute_doubt": attribute_uncertainty,
        f"attribute_doubt {row['kind']}": 0.5 * attribute_uncertainty,
        f"assertion {row['assertion']}": 1.0,
        "absence_cue": float(is_affirmed and bool(_ABSENCE_CUE.search(f"{before} {after}"))),
        "number_nearby": float(any(map(str.isdigit, after[:30]))),
        **{f"has {name}": 1.0 for name in ("dose", "value", "unit") if row.get(name)},
    }


def _extract_mention_features(
    rows: Sequence[MentionRow], documents: Mapping[str, DocumentRow], source: str, term_counts: Lexicon
) -> list[ConfidenceFeatures]:
    def make_key(row: MentionRow) -> str:
        return " ".join([row["kind"], *lexicon.split_words(row["text"])])

    uncertainties_by_term = collections.defaultdict(list)
    for row in rows:
        uncertainties_by_term[row["document_id"], make_key(row)].append(
            _compute_uncertainty(row["log_probability"])
        )
    feature_rows = []
    for row in rows:
        text, words = documents[row["document_id"]]["text"], lexicon.split_words(row["text"])
        label_count, occurrence_count = term_counts.get(make_key(row), (0, 0))
        uncertainties = uncertainties_by_term[row["document_id"], make_key(row)]
        # If the lexicon has this span extended by one word, the span is probably truncated.
        before, after = lexicon.find_adjacent_words(text, row["start"], row["end"])
        extensions = ([row["kind"], *before, *words], [row["kind"], *words, *after])
        shared_features = _extract_common_features(row) | {
            "labelled": math.log1p(label_count),
            "passed_over": math.log1p(occurrence_count - label_count),
            "ever_labelled": float(label_count > 0),
            "extended": float(
                any(
                    len(extension) > len(words) + 1 and " ".join(extension) in term_counts
                    for extension in extensions
                )
            ),
            "pull_before": lexicon.estimate_extension_probability(
                lexicon.make_boundary_keys(row["kind"], before, []), term_counts
            ),
            "pull_after": lexicon.estimate_extension_probability(
                lexicon.make_boundary_keys(row["kind"], [], after), term_counts
            ),
            "digit_follows": float(text[row["end"] : row["end"] + 1].isdigit()),
            "hyphen_follows": float(text.startswith("-", row["end"])),
            "repeats": math.log(len(uncertainties)),
            "mean_doubt": sum(uncertainties) / len(uncertainties),
            "words": math.log(len(words) or 1),
            "capitals": float(row["text"].isupper()),
            "place": row["start"] / len(text),
        }
        if row.get("assertion"):
            shared_features |= _extract_tagger_features(row, text)
        # Each corpus has its own annotation conventions. Scaling its features down regularizes them more.
        source_features = {
            f"{source} {name}": 0.3 * value
            for name, value in shared_features.items()
            if name not in _SCAN_FEATURES
        }
        feature_rows.append(shared_features | source_features | {f"{source} {row['kind']}": 1.0})
    return feature_rows


def _extract_abstracted_features(
    table: str, row: Row, documents: Mapping[str, DocumentRow]
) -> ConfidenceFeatures:
    source_documents = [documents[name] for name in {span["document_id"] for span in row["spans"]}]
    boolean_columns = [field.name for field in schema.VALUES[table] if field.type == "bool"]
    return _extract_common_features(row) | {
        **{name: float(bool(row[name])) for name in boolean_columns},
        "reason": float(bool(row.get("stop_reason"))),
        "coarse": float(any(row[name] in ("month", "year") for name in row if name.endswith("_precision"))),
        "doubted": float(bool(row["reasons"])),
        "documents": math.log1p(len(source_documents)),
        "undated": float(any(document["date"] is None for document in source_documents)),
        **{f"type {document['type']}": 1.0 for document in source_documents},
    }


def extract_code_features(row: Row) -> ConfidenceFeatures | None:
    """Return the features of the code that retrieval chose for `row`, or None if it chose none."""
    if row.get("code_similarity") is None:
        return None
    is_exact, is_substance = row["code_similarity"] == 1, row["kind"] in ("medications", "chemicals")
    return {
        "exact": float(is_exact),
        "similarity": 4 * row["code_similarity"],
        "margin": 0.0 if is_exact else 4 * row["code_margin"],
        # A name in the vocabulary is more reliable than a term that only labels have.
        "vocabulary_name": float(is_exact and row["code_margin"] == 1 and not is_substance),
        "vocabulary_substance": float(is_exact and row["code_margin"] == 1 and is_substance),
        "capitals": float(row["text"].isupper()),
        "length": math.log(len(row["text"])),
        # Similarity predicts correctness differently in each vocabulary, and an exact name does not.
        **({} if is_exact else {f"{INEXACT} {row['vocabulary']}": 1.0}),
    }


def extract_features(
    table: str, rows: Sequence[Row], documents: Mapping[str, DocumentRow], source: str, term_counts: Lexicon
) -> list[ConfidenceFeatures]:
    """Return the features of each of `rows`.

    `source` names the corpus whose conventions define a correct mention, and `term_counts` is its lexicon.
    """
    if table == "headers":
        return [_extract_common_features(row) for row in rows]
    if schema.VALUE_SPECS[table].is_abstracted:
        return [_extract_abstracted_features(table, row, documents) for row in rows]
    return _extract_mention_features(cast(Sequence[MentionRow], rows), documents, source, term_counts)
