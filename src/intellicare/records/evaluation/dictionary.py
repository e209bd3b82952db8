"""The dictionary baseline for mentions: exact lookup of the terms labelled in a training split."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from intellicare.records.extraction.labels import AnnotatedDocument

TypedSpan = tuple[str, int, int]  # kind, start, end
_TermKey = tuple[str, ...]  # the mention kind, followed by the tokens

_TOKEN_PATTERN = re.compile(r"[^\W_]+|\S")


def _fold_case(token: str) -> str:
    return token if token.isupper() else token.lower()  # AS is a disease, and "as" is not


class DictionaryBaseline:
    """Longest-match lookup of the terms that are labelled in at least half of their training occurrences."""

    def __init__(self, documents: Sequence[AnnotatedDocument]) -> None:
        self._terms = {
            (
                mention.kind,
                *map(_fold_case, _TOKEN_PATTERN.findall(document.text[mention.start : mention.end])),
            )
            for document in documents
            for mention in document.mentions
        }
        self._prefixes = {term[:length] for term in self._terms for length in range(2, len(term) + 1)}
        label_margins = Counter[_TermKey]()
        for document in documents:
            labelled_spans = {mention[:3] for mention in document.mentions}
            for term, span in self._iter_matches(document):
                label_margins[term] += 1 if span in labelled_spans else -1
        self._terms = {term for term in self._terms if label_margins[term] >= 0}

    def _iter_matches(self, document: AnnotatedDocument) -> Iterator[tuple[_TermKey, TypedSpan]]:
        tokens = list(_TOKEN_PATTERN.finditer(document.text))
        folded_tokens = [_fold_case(token[0]) for token in tokens]
        for kind in document.kinds:
            start = 0
            while start < len(folded_tokens):
                end, longest = start + 1, None
                while (
                    end <= len(folded_tokens)
                    and (term := (kind, *folded_tokens[start:end])) in self._prefixes
                ):
                    longest, end = term if term in self._terms else longest, end + 1
                length = len(longest) - 1 if longest else 1
                if longest:
                    yield longest, (kind, tokens[start].start(), tokens[start + length - 1].end())
                start += length

    def find_spans(self, document: AnnotatedDocument) -> list[TypedSpan]:
        return [span for _, span in self._iter_matches(document)]
