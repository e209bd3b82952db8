"""Selection of the sentences that a request needs: those with the term, and those linked to them."""

import re

from intellicare.records import text
from intellicare.records.abstraction.date_phrases import find_date_candidates
from intellicare.records.text import Span

_DEMONSTRATIVE = r"(?:this|that|these|those|the (?:above|same|latter|aforementioned|foregoing))"
# A reference to a cause that the previous sentence states.
CAUSAL_POINTER = re.compile(
    r"\b(?:therefore|consequently|in consequence|hence|thus|accordingly|as a (?:result|consequence)(?! of)"
    rf"|{_DEMONSTRATIVE} (?:\w+ )?(?:(?:is|was|are|were|explains) (?:why|the reason)|led to|prompted|forced)"
    rf"|(?:because of|due to|d/t|owing to|secondary to|for|given|over|(?:account|light|view|result) of) "
    rf"{_DEMONSTRATIVE}\b"
    r"(?! (?:visit|time|appointment|admission|da[yt]|week|month|year|period|dose|drug|med)))"
    r"|\b(?:because of|due to) (?:it|them)\b|\bon th(?:is|at) (?:basis|account)\b|^(?:so|which is why)\b",
    re.IGNORECASE,
)
_TEMPORAL_POINTER = re.compile(
    r"\b(?:then|(?:that|the same) (?:time|day|visit|point|admission|stay))\b", re.I
)
_VERB = r"(?:stop|discontinu|d/c|quit|held|hold|ceas|withdr[ae]w|continu|resum|restart|start|beg[iau]n)\w*"
# The sentence continues the previous one's topic: by a pronoun, by a reason, or by a verb with no object.
_CONTINUATION = re.compile(
    r"^(?:it|this(?! (?:morning|week|month|year|visit))|that|the (?:drug|med\w*|reason|cause)|reason)\b"
    rf"|\b(?:{_VERB}|off(?: of)?|gave|taking) (?:it|this|that|the (?:drug|med\w*))\b|\bblame[sd]\b"
    r"|^(?:\w+ )?(?:first|last|final) dose\b"
    rf"|^(?:(?:we|i|s?he|pt|patient|will|was|to|then|ok) ){{0,3}}{_VERB}"
    r"(?:[.,]|$| (?:today|now|on \d|in |due|because|after|for|\d))",
    re.IGNORECASE,
)
_PRONOUN_EVENT = re.compile(rf"It (?:\w+ ){{1,3}}{_VERB}")
_LIST_MARKER = re.compile(r"^(?:[-*\u2022]|\d\d?[.)]) +")
_SAME_DAY = re.compile(
    r"\b(?:(?:on )?(?:that|the) same day|(?:on )?that day|at the same time)\b", re.IGNORECASE
)


def normalize_passage(passage: str, term: str) -> str:
    """Rewrite list markers, "c/w" and implicit references in `passage` in the wording of tuning."""
    passage = _LIST_MARKER.sub("", " ".join(passage.split()))
    passage = re.sub(rf"\bc/w(?= {re.escape(term)})", "continue", passage, flags=re.IGNORECASE)
    if (match := _SAME_DAY.search(passage)) and (
        candidates := find_date_candidates(passage[: match.start()])
    ):
        passage = passage[: match.start()] + passage[slice(*candidates[-1].span)] + passage[match.end() :]
    return passage[:1].upper() + passage[1:]


def select_passages(source: str, term: str) -> list[str]:
    """Return the parts of `source` that are about `term`, or all of it if it does not contain `term`."""
    spans = text.split_sentences(source)
    sentences = [" ".join(source[slice(*span)].split()) for span in spans]
    hits = text.find_occurrences(source, term, any_case=True)
    ranges: list[Span] = []  # of sentence indices, inclusive
    for index in sorted({text.find_span_index(spans, hit.start) for hit in hits}):
        refers_back = CAUSAL_POINTER.search(sentences[index]) or (
            _TEMPORAL_POINTER.search(sentences[index]) and not find_date_candidates(sentences[index])
        )
        first, last = max(index - 1, 0) if refers_back else index, index
        if index + 2 < len(sentences) and _PRONOUN_EVENT.match(sentences[index + 2]):
            last = index + 2  # "Began foo. She had a rash. It was stopped."
        while last + 1 < len(sentences) and _CONTINUATION.search(sentences[last + 1]):
            last += 1
        if ranges and first <= ranges[-1].end:
            previous = ranges.pop()
            first, last = previous.start, max(last, previous.end)
        ranges.append(Span(first, last))
    return [source[spans[first].start : spans[last].end] for first, last in ranges] or [source]


def include_antecedent(source: str, span: Span, hit: Span) -> Span:
    """Extend `span` to the previous sentence if `hit` is in its first, and that points to a cause."""
    first_sentence = text.split_sentences(source, *span)[0]
    if hit.start >= first_sentence.end or not CAUSAL_POINTER.search(source[slice(*first_sentence)]):
        return span
    preceding = text.split_sentences(source, max(0, span.start - text.MAX_SENTENCE_LENGTH), span.start)
    # A heading or a list marker may lie in between.
    statements = [
        sentence for sentence in preceding if re.search(r"\w\w \w.*[^:]$", source[slice(*sentence)], re.S)
    ]
    return Span(statements[-1].start, span.end) if statements else span
