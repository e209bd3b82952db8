"""Confidence of proposed values, and whether it meets the threshold for acceptance without review."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from intellicare.records.confidence import classifier, features
from intellicare.records.extraction import titles
from intellicare.records.row_types import DocumentRow, Row
from intellicare.records.schema import VALUE_SPECS

type Prediction = tuple[float | None, bool]  # a confidence, and whether it meets the threshold


def _predict_header_confidence(
    header_classifier: classifier.ConfidenceClassifier | None,
    rows: Sequence[Row],
    documents: Mapping[str, DocumentRow],
    precision: float,
) -> list[Prediction]:
    """Accept a header whose title states its type, or whose confidence the user's own labels support."""
    predictions: list[Prediction] = []
    for row in rows:
        if row.get("log_probability") is None:  # a generative model's header, to which only the checks apply
            predictions.append((None, True))
            continue
        is_accepted = titles.find_stated_type(documents[row["document_id"]]["text"]) == row["type"]
        confidence = None
        if header_classifier:
            feature_rows = features.extract_features("headers", [row], {}, "", {})
            (confidence,) = header_classifier.predict_confidences(feature_rows)
            if "own" in header_classifier.sources:  # synthetic headers support no claim about real ones
                is_accepted |= confidence >= header_classifier.find_threshold("own", precision)
        predictions.append((confidence, is_accepted))
    return predictions


def predict_confidence(
    table: str,
    rows: Sequence[Row],
    documents: Mapping[str, DocumentRow],
    directory: Path,
    precision: float,
    calibration: str | None,
) -> list[Prediction]:
    """Return (confidence, meets_threshold) for each of `rows`, at the target `precision`.

    `directory` contains the uncertainty file. A row that no classifier supports gets (None, False).
    """
    uncertainty_model = classifier.read_uncertainty_model(directory)
    classifiers = uncertainty_model.classifiers if uncertainty_model else {}
    if table == "headers":
        return _predict_header_confidence(classifiers.get(table), rows, documents, precision)
    if uncertainty_model is None or table not in classifiers:
        return [(None, False)] * len(rows)
    table_classifier, is_abstracted = classifiers[table], VALUE_SPECS[table].is_abstracted
    source = table_classifier.resolve_source(None if is_abstracted else calibration)
    if not (is_abstracted or calibration or uncertainty_model.is_default_source(source)):
        return [(None, False)] * len(rows)
    feature_rows = features.extract_features(
        table, rows, documents, source, uncertainty_model.lexicons.get(source, {})
    )
    threshold = table_classifier.find_threshold(source, precision)
    predictions: list[Prediction] = []
    for row, row_features, confidence in zip(
        rows, feature_rows, table_classifier.predict_confidences(feature_rows), strict=True
    ):
        code_confidence = classifier.predict_code_confidence(
            classifiers.get("codes"), features.extract_code_features(row)
        )
        is_kind_fitted = is_abstracted or f"{source} {row['kind']}" in table_classifier.weights
        if code_confidence and is_kind_fitted and table_classifier.supports_features(row_features):
            row_confidence = round(confidence * code_confidence, 6)
            predictions.append((row_confidence, row_confidence >= threshold))
        else:
            predictions.append((None, False))
    return predictions
