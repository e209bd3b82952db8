"""Note segmentation. Rules find headings and classify the known ones; the model classifies the others."""

import re
from typing import NamedTuple

from intellicare.records.readers import heading_labels, section_scope
from intellicare.records.readers.heading_detection import (
    MAX_EXCERPT_LENGTH,
    HeadingCandidate,
    find_headings,
    is_inline,
)
from intellicare.records.readers.section_types import (
    ALLERGIES,
    get_scope,
    get_section_type,
    is_medication_heading,
)
from intellicare.records.tasks import TaskRequest

# A later sentence of the same line that is about the patient's treatment, not an allergy or a relative.
_TREATMENT_SENTENCE = re.compile(
    r"(?<=\.) +(?=(?:Start|Stop|Continue|We|(?:Current m|Home m|M)edications (?:include|are)) "
    r"|(?:The p|P)atient (?:takes|is on|is taking|presents|was started) )"
)
_PRONOUN_SENTENCE = re.compile(r"(?<=\.) +(?=S?[Hh]e (?:takes|is on|is taking|presents|was started) )")
# Where running text resumes after an allergy list or a family history, without a new heading.
_TEXT_RESUMPTION = re.compile(
    r"\n(?:[^\S\n]*\n|(?=(?:She|He|I|We|(?:The p|P)atient|Pt|Start\w*|Stop\w*|Continue\w*) ))"
)
# After "Allergies: none" on one line, also a sentence or a label that names no relative.
_UNRELATED_LINE = re.compile(
    r"\n(?![^\n]*(?i:mother|father|sister|brother|parent|sibling|aunt|uncle|\bson|daughter|famil|allerg))"
    r"(?=[A-Z\d](?:[^\n:]{0,40}:|(?:\S*[^\S\n]+){7}))"
)


class NoteSection(NamedTuple):
    start: int
    end: int
    heading: str  # "" if there is no heading
    type: str | None  # None if the model must classify the section
    body_start: int  # the end offset of the heading, or `start` if the heading counts as content
    is_ambiguous: bool = False  # it may be the continuation of an allergy list or a family history


def split_sections(text: str) -> list[NoteSection]:
    """Return contiguous sections that cover all of `text`."""
    candidates = find_headings(text, inline=True)
    if not candidates or text[: candidates[0][0]].strip():
        candidates.insert(0, HeadingCandidate(0, 0, "", False, False))
    starts, sections = [0, *(candidate.start for candidate in candidates[1:])], []
    for start, end, candidate in zip(starts, [*starts[1:], len(text)], candidates, strict=True):
        body_start, heading, is_ambiguous = candidate.body_start, candidate.name, False
        section_type = get_section_type(heading) or (
            "medications" if is_medication_heading(heading) else None
        )
        split_offset = scope_end = end
        if get_scope(heading):
            body_text = text[body_start:end]
            resumption = _TEXT_RESUMPTION.search(
                text, end - len(body_text.lstrip()), body_start + len(body_text.rstrip())
            )
            split_offset = resumption.end() if resumption else end
            if "\n" not in text[start:body_start] and (
                resumption := _UNRELATED_LINE.search(text, body_start, split_offset)
            ):
                split_offset = resumption.end()
            # After a relative, "she" can be that relative.
            patterns = [_TREATMENT_SENTENCE]
            if section_type == ALLERGIES:
                patterns.append(_PRONOUN_SENTENCE)
            split_offset = min(
                [
                    split_offset,
                    *(
                        match.end()
                        for pattern in patterns
                        if (match := pattern.search(text, body_start, split_offset))
                    ),
                ]
            )
            scope_end, is_ambiguous = section_scope.find_scope_end(
                text,
                body_start,
                split_offset,
                is_allergy=section_type == ALLERGIES,
                is_inline=is_inline(text, candidate.start),
            )
        # An unknown heading may be a condition's name, in a plan that is ordered by problem.
        sections.append(
            NoteSection(
                start,
                scope_end,
                heading,
                section_type,
                body_start if section_type else start,
                candidate.is_ambiguous,
            )
        )
        if scope_end < split_offset:
            sections.append(NoteSection(scope_end, split_offset, "", None, scope_end, is_ambiguous))
        if split_offset < end:
            # The sentence after the list can still name an allergy or a relative.
            clause = section_scope.get_clause(text, split_offset) if text[split_offset - 1] == " " else ""
            is_item = heading_labels.is_item_description(clause, is_allergy=section_type == ALLERGIES)
            sections.append(NoteSection(split_offset, end, "", None, split_offset, is_item))
    return sections


def build_section_request(text: str) -> TaskRequest:
    """Return the request to classify a section with no known heading. `text` starts at the heading."""
    text = text.strip()
    return TaskRequest(
        "section",
        {"text": text if len(text) <= MAX_EXCERPT_LENGTH else text[:MAX_EXCERPT_LENGTH].rsplit(None, 1)[0]},
    )
