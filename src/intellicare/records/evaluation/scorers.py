"""The scorers that `tasks.yaml` names. Each takes aligned sequences of expected and predicted answers."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from intellicare.records.tasks import TASKS
from intellicare.records.training.corpora.items import normalize_text

Scores = dict[str, Any]


def compute_ratio(numerator: float, denominator: int) -> float | None:
    return round(numerator / denominator, 4) if denominator else None


def score_outcomes(outcomes: Iterable[bool], name: str = "accuracy") -> Scores:
    outcomes = list(outcomes)
    return {name: compute_ratio(sum(outcomes), len(outcomes)), "n": len(outcomes)}


def compute_f1(recalled_count: int, expected_count: int, correct_count: int, predicted_count: int) -> Scores:
    """Return precision, recall and F1.

    Recall is `recalled_count / expected_count`, and precision is `correct_count / predicted_count`.
    """
    precision, recall = correct_count / max(predicted_count, 1), recalled_count / max(expected_count, 1)
    f1_score = round(2 * precision * recall / (precision + recall), 4) if recalled_count else 0.0
    return {
        "precision": compute_ratio(correct_count, predicted_count),
        "recall": compute_ratio(recalled_count, expected_count),
        "f1": f1_score if expected_count or predicted_count else None,
        "n": expected_count,
        "predicted": predicted_count,
    }


def score_spans(
    expected: Sequence[Iterable[Hashable]], predicted: Sequence[Iterable[Hashable] | None]
) -> Scores:
    """Return micro-averaged precision, recall and F1 of exact matches."""
    pairs = [
        (set(expected_spans), set(predicted_spans or ()))
        for expected_spans, predicted_spans in zip(expected, predicted, strict=True)
    ]
    match_count = sum(len(expected_spans & predicted_spans) for expected_spans, predicted_spans in pairs)
    return compute_f1(
        match_count,
        sum(len(expected_spans) for expected_spans, _ in pairs),
        match_count,
        sum(len(predicted_spans) for _, predicted_spans in pairs),
    )


def _normalize_answer(value: Any) -> Any:
    """Return `value` with the case and whitespace of its strings normalized, recursively."""
    if isinstance(value, list):
        return [_normalize_answer(item) for item in value]
    if isinstance(value, dict):
        return {name: _normalize_answer(item) for name, item in value.items()}
    return normalize_text(value) if isinstance(value, str) else value


def score_exact_match(expected: Sequence[Any], predicted: Sequence[Any]) -> Scores:
    return score_outcomes(
        _normalize_answer(expected_answer) == _normalize_answer(predicted_answer)
        for expected_answer, predicted_answer in zip(expected, predicted, strict=True)
    )


def score_fields(expected: Sequence[dict[str, Any]], predicted: Sequence[dict[str, Any] | None]) -> Scores:
    """Return scores pooled over all non-empty fields, scores per field, and exact-match accuracy."""
    sides = [[_normalize_answer(answer or {}) for answer in side] for side in (expected, predicted)]
    names = sorted({name for side in sides for answer in side for name in answer})

    def score_selected(*selected_names: str) -> Scores:
        return score_spans(
            *(
                [[(name, answer[name]) for name in selected_names if name in answer] for answer in side]
                for side in sides
            )
        )

    return score_selected(*names) | {
        "fields": {name: score_selected(name) for name in names},
        "whole": score_exact_match(*sides),
    }


SCORERS: dict[str, Callable[[Any, Any], Scores]] = {
    "spans": score_spans,
    "fields": score_fields,
    "exact": score_exact_match,
}


def score_task(task: str, expected: Sequence[Any], predicted: Sequence[Any]) -> Scores:
    return SCORERS[TASKS[task].scorer](expected, predicted)
