"""Paragraphs, sentences, windows and quotations, as character offsets into an unmodified text."""

import bisect
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_WINDOW_LENGTH = 200  # maximum characters in a window of several sentences
MAX_SENTENCE_LENGTH = 600  # characters; a longer sentence is split

_LIST_ITEM = re.compile(r"\s*(?:[-*•·#>]|\(?\d{1,2}[.)]\s|[A-Z][\w/&' ]{0,30}:|[A-Z][A-Z/& ]{3,}$)")
_SENTENCE_END = re.compile(
    r"(?<!\b(?:Dr|Mr|Ms|St|vs|al|No|Pt|pt))(?<!\b(?:Mrs|Fig|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec))"
    r"(?<!\bSept)(?<!\b[ei]\.[ge])(?<!^\d)(?<!^\d\d)[.!?][\"')]?(?=\s+[\"(]?[A-Z0-9])"
)


class Span(NamedTuple):
    start: int
    end: int


def _strip_span(text: str, start: int, end: int) -> Iterator[Span]:
    part = text[start:end]
    if part.strip():
        yield Span(end - len(part.lstrip()), start + len(part.rstrip()))


def split_paragraphs(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """Yield the spans of lines, with wrapped lines joined. Each list item is a separate paragraph."""
    end = len(text) if end is None else end
    paragraph_start, paragraph_end, previous = start, start, ""
    for line in re.compile(r"[^\n\f]*[\n\f]?").finditer(text, start, end):
        current = line[0].strip()
        is_continuation = current[:1].islower() and len(previous) >= 30 and not previous.endswith((".", ":"))
        is_wrapped = (
            current
            and not _LIST_ITEM.match(current)
            and " | " not in previous
            and (len(previous) >= 60 or is_continuation)
        )
        if not is_wrapped:
            yield from _strip_span(text, paragraph_start, paragraph_end)
            paragraph_start = line.start()
        paragraph_end, previous = line.end(), current
    yield from _strip_span(text, paragraph_start, paragraph_end)


def _split_paragraph(text: str, paragraph: Span) -> Iterator[Span]:
    start = paragraph.start
    ends = [paragraph.start + match.end() for match in _SENTENCE_END.finditer(text[slice(*paragraph)])]
    for end in [*ends, paragraph.end]:
        while end - start > MAX_SENTENCE_LENGTH:
            # Prefer a clause boundary, so that no term is split.
            split_offsets = (
                text.rfind(separator, start + MAX_SENTENCE_LENGTH // 3, start + MAX_SENTENCE_LENGTH)
                for separator in ("; ", ", ", " ")
            )
            split_offset = next(
                (split_offset + 1 for split_offset in split_offsets if split_offset > 0),
                start + MAX_SENTENCE_LENGTH,
            )
            yield from _strip_span(text, start, split_offset)
            start = split_offset
        yield from _strip_span(text, start, end)
        start = end


def split_sentences(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    return [
        sentence
        for paragraph in split_paragraphs(text, start, end)
        for sentence in _split_paragraph(text, paragraph)
    ]


def split_windows(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """Group sentences into model inputs. The windows cover every character except whitespace."""
    spans: list[Span] = []
    for sentence in split_sentences(text, start, end):
        if spans and sentence.end - spans[-1].start <= MAX_WINDOW_LENGTH:
            spans[-1] = Span(spans[-1].start, sentence.end)
        else:
            spans.append(sentence)
    return spans


def find_span_index(spans: list[Span], position: int) -> int:
    """Return the index of the last of the sorted `spans` that starts at or before `position`."""
    return max(0, bisect.bisect_right(spans, position, key=lambda span: span.start) - 1)


def find_snippets(text: str, hits: Iterable[Span], start: int = 0, end: int | None = None) -> list[Span]:
    """Return each hit's sentence with one sentence before and two after it, limited to its paragraph."""
    paragraph_spans, spans = list(split_paragraphs(text, start, end)), list[Span]()
    sentence_cache: dict[int, list[Span]] = {}
    for hit in sorted(hits):
        paragraph_index = find_span_index(paragraph_spans, hit.start)
        if paragraph_index not in sentence_cache:
            sentence_cache[paragraph_index] = list(_split_paragraph(text, paragraph_spans[paragraph_index]))
        sentence_spans = sentence_cache[paragraph_index]
        index = find_span_index(sentence_spans, hit.start)
        context = Span(
            sentence_spans[max(index - 1, 0)].start,
            sentence_spans[min(index + 2, len(sentence_spans) - 1)].end,
        )
        if not spans or context.start >= spans[-1].end:
            spans.append(context)
        elif hit.start >= spans[-1].end:
            spans.append(Span(sentence_spans[index].start, context.end))
        elif context.end - spans[-1].start <= MAX_SENTENCE_LENGTH:
            spans[-1] = Span(spans[-1].start, context.end)
    return spans


def find_occurrences(
    text: str, quotation: str, start: int = 0, end: int | None = None, *, any_case: bool = False
) -> list[Span]:
    """Return the whole-word matches of `quotation`. Case is ignored with `any_case` or if none is exact."""
    words = quotation.split()
    if not any(character.isalnum() for character in quotation):
        return []
    # Letters may follow a number ("20" in "20mg"), and a number may follow letters ("mg" in it).
    first, last = words[0][0], words[-1][-1]
    lookbehind = r"(?<![^\W_])(?<!\d\.)" if first.isdigit() else r"(?<![^\W\d_])" if first.isalpha() else ""
    lookahead = r"(?!\.?\d)" if last.isdigit() else r"(?![^\W\d_])" if last.isalpha() else ""
    pattern = lookbehind + r"\s+".join(map(re.escape, words)) + lookahead
    for flags in [re.IGNORECASE] if any_case else [re.NOFLAG, re.IGNORECASE]:
        matches = re.compile(pattern, flags).finditer(text, start, len(text) if end is None else end)
        if spans := [Span(*match.span()) for match in matches]:
            return spans
    return []


def align_quote(text: str, quotation: str | None) -> str | None:
    """Return `quotation` as it is spelled in `text`, or None if `text` does not contain it."""
    spans = find_occurrences(text, quotation or "")
    return " ".join(text[slice(*spans[0])].split()) if spans else None
