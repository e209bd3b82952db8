"""Prediction of mentions and their attributes. Output that the text does not contain is dropped."""

import itertools
from collections.abc import Sequence
from typing import Any

from intellicare.records import text
from intellicare.records.extraction import propagation
from intellicare.records.extraction.labels import build_attribute_request
from intellicare.records.extraction.propagation import PredictedMention
from intellicare.records.inference.model import Model
from intellicare.records.tasks import TaskRequest


def predict_windows(
    model: Model, chunks: Sequence[Sequence[str]], kinds: Sequence[str], *, sampled: bool = True
) -> list[list[PredictedMention]]:
    """Return the mentions of each window. A chunk is up to `propagation.CHUNK_SIZE` windows of a document."""
    # Notes are copied forward, so duplicate windows are common. Each is sent once.
    windows = list(dict.fromkeys(itertools.chain(*chunks)))
    requests = [TaskRequest(kind, {"text": window}) for window in windows for kind in kinds]
    responses = iter(model.run_tasks(requests, sampled=sampled))
    mentions_by_window = {
        window: propagation.remove_overlaps(
            PredictedMention(kind, *span, score, response.log_probability, response.compute_agreement(name))
            for kind, response in zip(kinds, responses, strict=False)
            for name, score in zip(response.value or (), response.items, strict=True)
            for span in text.find_occurrences(window, name)
        )
        for window in windows
    }
    return [
        window_mentions
        for chunk in chunks
        for window_mentions in propagation.propagate_mentions(
            chunk, [mentions_by_window[window] for window in chunk]
        )
    ]


def predict_mentions(
    model: Model, texts: Sequence[str], kinds: Sequence[str], *, sampled: bool = True
) -> list[list[PredictedMention]]:
    """Return the mentions of each of `texts`, sorted by offset."""
    windows = [text.split_windows(source) for source in texts]
    chunks = [
        [source[slice(*window)] for window in chunk]
        for source, text_windows in zip(texts, windows, strict=True)
        for chunk in itertools.batched(text_windows, propagation.CHUNK_SIZE, strict=False)
    ]
    predictions = iter(predict_windows(model, chunks, kinds, sampled=sampled))
    return [
        [
            mention._replace(start=start + mention.start, end=start + mention.end)
            for start, _ in text_windows
            for mention in next(predictions)
        ]
        for text_windows in windows
    ]


def predict_attributes(
    model: Model, texts: Sequence[str], spans: Sequence[Sequence[text.Span]]
) -> list[list[tuple[dict[str, Any], float]]]:
    """Return the attributes of each text's `spans`, each with the log-probability of its response."""
    requests = []
    for source, text_spans in zip(texts, spans, strict=True):
        windows, sentences = text.split_windows(source), text.split_sentences(source)
        requests += [
            build_attribute_request(
                source, windows[text.find_span_index(windows, span.start)], sentences, span
            )
            for span in text_spans
        ]
    attribute_results = []
    for request, response in zip(requests, model.run_tasks(requests), strict=True):
        values = {
            name: value if name in ("negated", "subject") else text.align_quote(request.fields["text"], value)
            for name, value in (response.value or {}).items()
        }
        attribute_results.append(
            ({name: value for name, value in values.items() if value}, response.log_probability)
        )
    results = iter(attribute_results)
    return [[next(results) for _ in text_spans] for text_spans in spans]
