"""Masked prompts, in which placeholders replace the term, the date phrases and the doses.

A masked example has half the tokens, and the model selects a date by a one-token placeholder instead of
copying it. Labels and results keep the format of the unmasked tasks; this module converts between the two.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from intellicare.records import text
from intellicare.records.abstraction import task_config
from intellicare.records.abstraction.date_phrases import find_date_candidates
from intellicare.records.tasks import TASKS, TaskRequest
from intellicare.records.text import Span

MASKED_TASKS = {"era": "masked_era", "episode": "masked_episode", "fact": "masked_fact"}
TERM_PLACEHOLDER = "X"

# A pretrained model already reads these words as a date and as a duration.
_PLACEHOLDERS = {
    "date": ("January", "February", "March", "April", "June", "July", "August", "October", "December"),
    "duration": ("days", "weeks", "months", "years", "hours"),
}
_DOSE = re.compile(r"(?<![\w.])\d[\d.,/-]{0,12} ?(?:mc?g|g|units?|ml|iu|meq)\b", re.IGNORECASE)


class _Replacement(NamedTuple):
    span: Span  # in the source text
    text: str
    placeholder: str = ""  # of a date candidate
    phrase: str = ""


def _find_replacements(source: str, term: str) -> Iterator[_Replacement]:
    """Yield the replacements in `source`, in order of precedence. They may overlap."""
    for span in text.find_occurrences(source, term, any_case=True):
        yield _Replacement(span, TERM_PLACEHOLDER)
    unused = {field: list(words) for field, words in _PLACEHOLDERS.items()}
    for candidate in find_date_candidates(source):
        field = "date" if "{date}" in candidate.template else "duration"
        if unused[field]:
            placeholder = unused[field].pop(0)
            replacement = candidate.template.format(**{field: placeholder})
            yield _Replacement(candidate.span, replacement, placeholder, candidate.phrase)
    for match in _DOSE.finditer(source):
        yield _Replacement(Span(*match.span()), "mg")
    for match in re.finditer(rf"\b{TERM_PLACEHOLDER}\b", source):
        yield _Replacement(Span(*match.span()), TERM_PLACEHOLDER.lower())


def _overlaps(left: Span, right: Span) -> bool:
    return left.start < right.end and right.start < left.end


def _map_span(span: Span, source_spans: Sequence[Span], target_spans: Sequence[Span]) -> Span:
    """Map `span` to a text in which `target_spans` replace `source_spans`; a partial one maps whole."""
    start, end = span
    for source, target in zip(source_spans, target_spans, strict=True):
        if source.start <= span.start:
            start = target.start if span.start < source.end else span.start - source.end + target.end
        if source.start < span.end:
            end = max(span.end - source.end, 0) + target.end
    return Span(start, end)


class MaskedRequest:
    """The masked form of an `era`, `episode` or `fact` request, with conversions of its answers."""

    def __init__(self, request: TaskRequest) -> None:
        self._task, term = request.task, request.fields["term"]
        self._source = " ".join(request.fields["text"].split())
        self._replacements: list[_Replacement] = []
        for replacement in _find_replacements(self._source, term) if self._task != "fact" else ():
            if not any(_overlaps(replacement.span, other.span) for other in self._replacements):
                self._replacements.append(replacement)
        self._replacements.sort()
        self._source_spans = [replacement.span for replacement in self._replacements]
        self._masked, self._masked_spans, offset = "", list[Span](), 0
        for replacement in self._replacements:
            self._masked += self._source[offset : replacement.span.start]
            self._masked_spans.append(Span(len(self._masked), len(self._masked) + len(replacement.text)))
            self._masked, offset = self._masked + replacement.text, replacement.span.end
        self._masked += self._source[offset:]

        # A built-in protocol is the same in every example, so it carries no information.
        protocol = request.fields["protocol"]
        builtin_protocols = (
            task_config.load_builtin_task(name).protocol for name in task_config.EXAMPLES.values()
        )
        fields = {"text": self._masked if protocol in builtin_protocols else f"{protocol}\n{self._masked}"}
        self.request = TaskRequest(
            MASKED_TASKS[self._task], fields | ({"term": term} if self._task == "fact" else {})
        )

    def _mask_quotation(self, quotation: str, *, is_date: bool) -> str:
        spans = text.find_occurrences(self._source, quotation)
        # A year can also occur within another date, so an identical phrase has precedence.
        replacements = sorted(self._replacements, key=lambda replacement: replacement.phrase != quotation)
        for replacement in replacements if is_date else ():
            if replacement.placeholder and any(_overlaps(replacement.span, span) for span in spans):
                return replacement.placeholder
        if not spans:
            return quotation
        return self._masked[slice(*_map_span(spans[0], self._source_spans, self._masked_spans))]

    def _unmask_quotation(self, quotation: str, *, is_date: bool) -> str:
        for replacement in self._replacements if is_date else ():
            if replacement.placeholder and replacement.placeholder in quotation.split():
                return replacement.phrase
        if not (spans := text.find_occurrences(self._masked, quotation)):
            return quotation
        return self._source[slice(*_map_span(spans[0], self._masked_spans, self._source_spans))]

    def encode_answer(self, answer: list[Any]) -> list[str]:
        """Return `answer` with each event as a string, such as "stop January: cough"."""
        if self._task == "fact":
            return answer
        items = []
        for event in answer:
            when = self._mask_quotation(event.get("when", ""), is_date=True).replace(":", " ")
            why = self._mask_quotation(event.get("why", ""), is_date=False)
            items.append(f"{event['event']} {when}".strip() + (f": {why}" if why else ""))
        return items

    def decode_item(self, item: str) -> Any:
        """Invert `encode_answer` for one item. Return an empty dict if `item` names no valid event."""
        if self._task == "fact":
            return item
        head, _, why = item.partition(":")
        event, _, when = head.strip().partition(" ")
        if event not in TASKS[self._task].schema["items"]["properties"]["event"]["enum"]:
            return {}
        quotations = {
            "when": self._unmask_quotation(when.strip(), is_date=True),
            "why": self._unmask_quotation(why.strip(), is_date=False),
        }
        return {"event": event} | {key: quotation for key, quotation in quotations.items() if quotation}
