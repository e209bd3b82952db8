"""Running the tagger on documents, and on header, section and boundary requests."""

import bisect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from intellicare.records.extraction import titles
from intellicare.records.extraction.tagger import assertion, decoding, outputs, spans, tokens
from intellicare.records.extraction.tagger.decoding import EncodedWindow, TaggedMention
from intellicare.records.extraction.tagger.tokens import TokenizedText, WordTokenizer
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.tasks import TaskRequest

STATED_TYPE_LOGIT = 20.0  # added for the type that the title of a document states
_REQUEST_BATCH_SIZE = 256  # bounds the memory of the outputs

type Batch = dict[str, np.ndarray]
type BatchRunner = Callable[[list[Batch]], Iterator[np.ndarray]]


class TaggedText:
    """The network's outputs for one text, from which mentions are decoded."""

    def __init__(
        self, text: str, tokenized: TokenizedText, vectors: list[np.ndarray], distance_bias: np.ndarray
    ) -> None:
        self._text, self._tokens, self._distance_bias = text, tokenized, distance_bias
        windows = list(tokens.iterate_windows(len(tokenized.token_ids)))
        self._core_starts = [window.core_start for window in windows]
        self._windows = [
            EncodedWindow(window.start, rows[1:]) for window, rows in zip(windows, vectors, strict=True)
        ]
        cores = [
            encoded.vectors[window.core_start - window.start : window.core_end - window.start]
            for window, encoded in zip(windows, self._windows, strict=True)
        ]
        self._word_vectors = np.vstack([np.empty((0, outputs.OUTPUT_SIZE), np.float32), *cores])[
            tokenized.word_tokens
        ]

    def _build_mention(self, span: spans.TaggedSpan, field_words: range) -> TaggedMention:
        kind, words, log_probability, presence = span
        start, end = int(self._tokens.word_starts[words[0]]), int(self._tokens.word_ends[words[-1]])
        vector = self._word_vectors[words.start : words.stop].mean(0)
        labels, assertion_score = assertion.decode_assertion(self._text, kind, start, end, vector)
        attributes: dict[str, Any] = {}
        field_scores: dict[str, float] = {}
        if names := outputs.ATTRIBUTES_BY_KIND.get(kind):
            last_token = self._tokens.word_tokens[words[-1]]
            window = self._windows[bisect.bisect_right(self._core_starts, last_token) - 1]
            attributes, field_scores = decoding.decode_fields(
                self._text, self._tokens, window, vector, last_token, names, self._distance_bias, field_words
            )
        if labels["negated"]:
            attributes["negated"] = True
        if labels["subject"] != "patient":
            attributes["subject"] = labels["subject"]
        return TaggedMention(
            kind,
            start,
            end,
            log_probability,
            log_probability + assertion_score + sum(field_scores.values()),
            presence,
            attributes,
            "negated" if labels["negated"] else labels["status"],
        )

    def find_mentions(self, kinds: Sequence[str]) -> list[TaggedMention]:
        """Return the mentions of `kinds`, sorted by offset."""
        if not self._windows:
            return []
        tagged_spans = spans.find_spans(self._text, self._tokens, self._word_vectors, kinds)
        field_ranges = {
            kind: iter(
                decoding.find_field_ranges(
                    self._text, self._tokens, [span.words for span in tagged_spans if span.kind == kind]
                )
            )
            for kind in kinds
        }
        return [self._build_mention(span, next(field_ranges[span.kind])) for span in tagged_spans]

    def predict_attributes(self, kind: str, start: int, end: int) -> dict[str, Any]:
        """Return the attributes of a span that is known to be a mention of `kind`."""
        words = self._tokens.find_words(start, end)
        span, all_words = spans.TaggedSpan(kind, words, 0.0, 1.0), range(len(self._word_vectors))
        return self._build_mention(span, all_words).attributes if words else {}


class Tagger:
    """`run_batches` evaluates the network on batches of at most `batch_size` windows."""

    def __init__(
        self,
        tokenizer: WordTokenizer,
        run_batches: BatchRunner,
        distance_bias: np.ndarray,
        batch_size: int,
        synonyms: dict[str, dict[str, str]],
    ) -> None:
        self._tokenizer, self._run_batches = tokenizer, run_batches
        self._distance_bias, self._batch_size = distance_bias, batch_size
        self.synonyms = synonyms  # the codes of the labelled terms, for `retrieval.Linker`

    def _encode_slices(self, slices: list[tuple[TokenizedText, int, int]]) -> list[np.ndarray]:
        """Return the outputs of each slice's leading special token and of its own tokens."""
        groups = list(itertools.batched(slices, self._batch_size, strict=False))
        results = self._run_batches([self._tokenizer.build_batch(group) for group in groups])
        return [
            rows[: 1 + end - start]
            for group, result in zip(groups, results, strict=True)
            for (_, start, end), rows in zip(group, result, strict=True)
        ]

    def tag_texts(self, texts: Sequence[str]) -> Iterator[TaggedText]:
        """Encode all `texts` in overlapping windows. Memory grows with their total length."""
        tokenized_texts = [self._tokenizer.tokenize_text(text) for text in texts]
        slices = [
            [
                (tokenized, window.start, window.end)
                for window in tokens.iterate_windows(len(tokenized.shapes))
            ]
            for tokenized in tokenized_texts
        ]
        vectors = iter(self._encode_slices(list(itertools.chain.from_iterable(slices))))
        for text, tokenized, text_slices in zip(texts, tokenized_texts, slices, strict=True):
            yield TaggedText(text, tokenized, [next(vectors) for _ in text_slices], self._distance_bias)

    def _decode_header(self, text: str, tokenized: TokenizedText, vectors: np.ndarray) -> TaskResponse:
        header, scores = decoding.decode_fields(
            text,
            tokenized,
            EncodedWindow(0, vectors[1:]),
            vectors[0],
            -1,
            outputs.HEADER_FIELDS,
            self._distance_bias,
            range(len(tokenized.word_starts)),
        )
        type_logits = vectors[0, outputs.COLUMNS["type"]].copy()
        if stated_type := titles.find_stated_type(text):
            type_logits[outputs.CLASSES["type"].index(stated_type)] += STATED_TYPE_LOGIT
        header["type"], scores["type"] = decoding.decode_class("type", type_logits)
        # A visit type that the text does not support is left null, instead of guessed.
        is_allowed = [
            visit is None or titles.is_visit_stated(text, header["type"], visit)
            for visit in outputs.CLASSES["visit"]
        ]
        visit_logits = np.where(is_allowed, vectors[0, outputs.COLUMNS["visit"]], -np.inf)
        header["visit"], scores["visit"] = decoding.decode_class("visit", visit_logits)
        # `items` holds the scores of the columns that are reviewed.
        items = [scores[name] for name in ("type", "visit", "date", "admitted", "discharged", "born")]
        header = {name: value for name, value in header.items() if value}
        return TaskResponse(header, sum(items), items, [], False)

    def run_tasks(self, requests: list[TaskRequest]) -> list[TaskResponse]:
        """Answer header, section and boundary requests, as a generative model does."""
        batches = itertools.batched(requests, _REQUEST_BATCH_SIZE, strict=False)
        return [response for batch in batches for response in self._answer_requests(batch)]

    def _answer_requests(self, requests: Sequence[TaskRequest]) -> list[TaskResponse]:
        texts = [tokens.format_request(request) for request in requests]
        tokenized = {text: self._tokenizer.tokenize_text(text) for text in texts}
        slices = [(text, 0, min(len(text.shapes), tokens.MAX_REQUEST_TOKENS)) for text in tokenized.values()]
        vectors = dict(zip(tokenized, self._encode_slices(slices), strict=True))
        responses = []
        for request, text in zip(requests, texts, strict=True):
            if request.task == "header":
                responses.append(self._decode_header(text, tokenized[text], vectors[text]))
            else:
                logits = vectors[text][0, outputs.COLUMNS[request.task]]
                responses.append(TaskResponse(*decoding.decode_class(request.task, logits), [], [], False))
        return responses
