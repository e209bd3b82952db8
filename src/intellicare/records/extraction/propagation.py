"""Propagation of the mentions predicted in one window to the other windows of its chunk."""

import collections
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from intellicare.records import text

CHUNK_SIZE = 50  # windows per chunk, about four pages

_ABBREVIATION = re.compile(r" ?\( ?([A-Za-z][\w-]{1,7}) ?\)")
_DIRECTIONS = re.compile(r"P[OR]N?|I[MV]|S[CLQR]|[BQT]I?D|Q?HS|[CDEIX]R|XL|EC|OTC", re.IGNORECASE)


class PredictedMention(NamedTuple):
    kind: str
    start: int
    end: int
    log_probability: float
    answer_log_probability: float
    agreement: float

    def overlaps(self, other: PredictedMention) -> bool:
        return self.kind == other.kind and self.start < other.end and other.start < self.end


def remove_overlaps(mentions: Iterable[PredictedMention]) -> list[PredictedMention]:
    """Keep the longest of overlapping mentions of one kind, and sort the result by offset."""
    kept: list[PredictedMention] = []
    for mention in sorted(
        mentions, key=lambda mention: (mention.start - mention.end, -mention.log_probability)
    ):
        if not any(map(mention.overlaps, kept)):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def _find_abbreviation(window: str, mention: PredictedMention) -> str | None:
    """Return the abbreviation after `mention`, as in "cystic fibrosis (CF)", but not a route such as PO."""
    if (match := _ABBREVIATION.match(window, mention.end)) and sum(map(str.isupper, match[1])) >= 2:
        if mention.kind == "medications" and _DIRECTIONS.fullmatch(match[1]):
            return None
        name = window[mention.start : mention.end].lower()
        if re.search(r"\b" + ".*?".join(filter(str.isalpha, match[1].lower())), name):
            return match[1]
    return None


def propagate_mentions(
    windows: Sequence[str], mentions: Sequence[list[PredictedMention]]
) -> list[list[PredictedMention]]:
    """Add the missed occurrences of each abbreviation, and of each term predicted at least half the time."""
    terms, abbreviations = collections.defaultdict[tuple[str, str], list[PredictedMention]](list), {}
    for window, window_mentions in zip(windows, mentions, strict=True):
        for mention in window_mentions:
            terms[mention.kind, window[mention.start : mention.end]].append(mention)
            if abbreviation := _find_abbreviation(window, mention):
                abbreviations[mention.kind, abbreviation] = [mention]
    added: list[list[PredictedMention]] = [[] for _ in windows]
    for (kind, term), term_mentions in (terms | abbreviations).items():
        # The model missed these occurrences, so their scores must mark them for the uncertainty model.
        template = term_mentions[0]._replace(
            log_probability=term_mentions[0].log_probability + math.log(0.5), agreement=0.0
        )
        candidates = (
            (index, template._replace(start=span.start, end=span.end))
            for index, window in enumerate(windows)
            for span in text.find_occurrences(window, term, any_case=not term.isupper())
            # "ALL" is not "all", and "WT" is not "WT1".
            if not term.isupper()
            or (window[slice(*span)] == term and not window[span.end : span.end + 1].isdigit())
        )
        missed = [
            (index, mention)
            for index, mention in candidates
            if not any(map(mention.overlaps, mentions[index]))
        ]
        if (kind, term) in abbreviations or len(missed) <= len(term_mentions):
            for index, mention in missed:
                added[index].append(mention)
    return [
        remove_overlaps([*window_mentions, *added_mentions])
        for window_mentions, added_mentions in zip(mentions, added, strict=True)
    ]
