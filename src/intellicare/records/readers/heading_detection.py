"""Finding the headings of a note, and telling them from the labels within a section."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from intellicare.records.readers import heading_labels, section_scope
from intellicare.records.readers.section_types import (
    ALLERGIES,
    FAMILY,
    get_scope,
    get_section_type,
    is_field_label,
    is_medication_heading,
    is_past_medication_heading,
    normalize_heading,
)

MAX_EXCERPT_LENGTH = 300  # characters of a section that the model receives
# Too short to be headings everywhere, but they end an allergy list or a family history.
_ABBREVIATED_HEADING = re.compile(r"A|P|(?i:imp|impr|ass|asmt|recs?)")

# Labels within a section or a document's header.
_LABEL = re.compile(
    r"general|gen|constitutional|heent|head|eyes?|ears?|nose|throat|ent|neck|cardiovascular|cardiac|cvs?|heart"
    r"|respiratory|resp|pulmonary|pulm|lungs?|chest|breasts?|abdomen|abd|gastrointestinal|gi|genitourinary|gu"
    r"|musculoskeletal|msk|extremities|ext|back|skin|integumentary|neuro\w*|psych\w*|endocrine|hematologic"
    r"|lymph\w*|rectal|pelvic|bp|hr|rr|temp\w*|pulse|weight|height|bmi|blood pressure|tobacco|alcohol"
    r"|(\w+ )?(mother|father|sister|brother|grandmother|grandfather|aunt|uncle|son|daughter|sibling)s?"
    r"|(patient )?name|patient|dob|mrn|age|sex|gender|date.*|.* (date|by)|provider|attending|physician"
    r"|surgeon|phone|fax|re|to|from|nkda|nka|none"
)
# Words that make the next word part of a longer label, as in "Date of Exam:" or "Father's Problems:".
_MODIFIER = re.compile(r"(?:\b(?:of|for|to|on|at|in|and|or|no|per|last|next)|'s) \Z", re.IGNORECASE)
_HEADING_LINE = re.compile(
    r"(?:^|(?<=\f))[^\S\n\f]*(?P<heading>(?P<hashes>#{1,6}[ \t]+)?(?P<bold>\*\*|__|=+ ?|\[)?"
    r"(?P<name>[^\W\d_](?:[^\W\d_]|[ /&',()-]){0,59})(?:\*\*|__|=+|\])?"
    r"(?:(?P<colon>:)(?:\*\*|__)?|(?=[^\S\n\f]*(?:[\n\f]|\Z))))[^\S\n\f]*(?P<alone>[\n\f]|\Z)?",
    re.MULTILINE,
)
_LIST_MARKER = re.compile(r"(?:(?:^|\n) *(?:[-*\u2022]|\d\d?[.)])|[.:;] \d\d?[.)]) +\Z")
_PARAGRAPH_BREAK = re.compile(r"(?:\A|\f|\n[^\S\n]*\n)\s*\Z")


class HeadingCandidate(NamedTuple):
    start: int
    body_start: int
    name: str
    is_heading: bool  # regardless of the section that it is in
    is_marked: bool  # by a colon or by Markdown
    is_ambiguous: bool = False


def _find_line_candidates(text: str) -> Iterator[HeadingCandidate]:
    """Yield the possible headings at the start of a line."""
    for line in _HEADING_LINE.finditer(text):
        name, start, is_alone = line["name"].strip(), line.start("heading"), line["alone"] is not None
        is_marked = bool(line["hashes"] or line["bold"] or line["colon"])
        if get_section_type(name):
            # A wrapped sentence can leave "medications" on a line, and "cc:" lists who gets a copy.
            is_copy_list = normalize_heading(name) == "cc" and (
                name == "cc" or text.startswith("Dr", line.end())
            )
            if not is_copy_list and (name[0].isupper() or is_marked):
                yield HeadingCandidate(start, line.end(), name, True, is_marked)
        elif line["colon"] and is_alone and name[0].isupper() and is_medication_heading(name):
            yield HeadingCandidate(start, line.end(), name, True, is_marked)
        elif _can_be_unlisted_heading(name) and (name[0].isupper() or line["hashes"]):
            yield HeadingCandidate(start, line.end(), name, bool(line["hashes"]) and is_alone, is_marked)


def _can_be_unlisted_heading(name: str) -> bool:
    return not _LABEL.fullmatch(normalize_heading(name)) and len(name) >= 4 and len(name.split()) <= 6


def _is_about_relative(name: str) -> bool:
    """Return whether `name` continues a relative's label, as in "Mother Medical History:"."""
    return (
        get_section_type(name) in ("medical history", "surgical history", "diagnosis") and not name.isupper()
    )


def _parse_label(text: str, label: heading_labels.HeadingLabel) -> HeadingCandidate | None:
    """Return the longest possible heading that `label` ends with."""
    preceding_text = text[max(label.start - 8, 0) : label.start]
    starts_line = not preceding_text.rpartition("\n")[2].strip()
    # A list item belongs to its section, as "2. Allergies: start cetirizine" belongs to a plan.
    if _LIST_MARKER.search(preceding_text) and not label.text.isupper():
        return None
    for word in re.finditer(r"(?<![^ ])[^\W\d_]", label.text):
        prefix, name = label.text[: word.start()], label.text[word.start() :]
        follows_none = bool(re.fullmatch(r"(?:none|nk[df]?a) ", prefix, re.IGNORECASE))
        is_separated = (label.follows_separator and not prefix) or follows_none
        if prefix and (starts_line or _MODIFIER.search(prefix)):
            continue
        if prefix and heading_labels.RELATIVE.search(prefix.split()[-1]) and _is_about_relative(name):
            continue
        is_capitalized = all(part[0].isupper() for part in name.split() if len(part) > 3)
        names_medications = (
            re.fullmatch(r"(?:\w+ ){1,2}(?:medications|medication\(s\)|medicines|meds)", name, re.IGNORECASE)
            and is_medication_heading(name)
            and not heading_labels.RELATIVE.search(name)
            and (is_separated or (is_capitalized and is_past_medication_heading(name.split()[0] + " meds")))
        )
        if names_medications or get_section_type(name):
            if is_field_label(name):
                is_heading = (
                    name[0].isupper() and normalize_heading(name) != "cc" and (is_separated or name.isupper())
                )
            else:
                is_heading = is_separated or name[0].isupper()
            return (
                HeadingCandidate(label.start + len(prefix), label.body_start, name, True, True)
                if is_heading
                else None
            )
    if label.follows_separator and label.text == "ALL":
        # "ALL" is also a leukemia, so it is a heading only before an allergen.
        clause = section_scope.get_clause(text, label.body_start)
        first_word = re.split(r"\W", clause)[0]
        is_allergen = heading_labels.is_item_name(first_word) and not section_scope.is_prescription(clause)
        if is_allergen or first_word == "NKDA":
            return HeadingCandidate(label.start, label.body_start, "Allergies", True, True)
    if label.follows_separator and (len(label.text) < 4 or _LABEL.fullmatch(normalize_heading(label.text))):
        return HeadingCandidate(label.start, label.body_start, label.text, False, True)
    if starts_line:
        return None
    name = label.text
    if not label.follows_separator:
        # Without a separator, only a change to upper case or the end of "none" shows where the label starts.
        match = re.search(r"(?:^(?i:none(?: known)?|nk[df]?a) |(?<![^ ])(?=[A-Z][A-Z '/&]+$))(.+)", name)
        name = match[1] if match else ""
    if name[:1].isupper() and _can_be_unlisted_heading(name):
        return HeadingCandidate(
            label.start + len(label.text) - len(name), label.body_start, name, False, True
        )
    return None


def is_inline(text: str, offset: int) -> bool:
    return bool(re.search(r"\w[^\n\f]*\Z", text[max(offset - 8, 0) : offset]))


def _classify_heading(
    text: str, candidate: HeadingCandidate, previous: HeadingCandidate | None
) -> section_scope.LabelRole:
    """Return whether a known heading starts a section, or is a field of the section under `previous`."""
    if previous is None:
        return "heading"
    following_text = text[candidate.body_start : candidate.body_start + MAX_EXCERPT_LENGTH]
    if get_section_type(candidate.name) == ALLERGIES and section_scope.is_problem_status(following_text):
        return "heading" if get_scope(previous.name) else "field"
    body = text[max(previous.body_start - 1, candidate.start - MAX_EXCERPT_LENGTH) : candidate.start].lstrip(
        ": *_"
    )
    if get_scope(previous.name) == ALLERGIES:
        return section_scope.classify_allergy_label(candidate.name, body, following_text)
    if get_scope(previous.name) == FAMILY:
        has_same_style = candidate.name.isupper() == previous.name.isupper() or len(previous.name) < 4
        is_row = "\n" in body and is_inline(text, candidate.start)
        return section_scope.classify_family_label(
            candidate.name, body, has_same_style=has_same_style and not is_row
        )
    return "heading"


def _is_section_start(text: str, candidate: HeadingCandidate, previous: HeadingCandidate | None) -> bool:
    """Return whether an unlisted `candidate` is a heading, not an item of the section under `previous`."""
    name, start = candidate.name, candidate.start
    body = text[max(previous.body_start, start - MAX_EXCERPT_LENGTH) : start] if previous else None
    is_empty = body is not None and not body.strip()
    is_alone = text[candidate.body_start - 1] in "\n\f" or candidate.body_start == len(text)
    has_gap = bool(_PARAGRAPH_BREAK.search(text[max(start - 40, 0) : start]))
    is_styled = (name.isupper() and (is_alone or candidate.is_marked)) or (is_alone and candidate.is_marked)
    scope = get_scope(previous.name) if previous else None
    clause = section_scope.get_clause(text, candidate.body_start)
    if scope and not heading_labels.is_item_name(name):
        is_item = heading_labels.is_item_description(clause, is_allergy=scope == ALLERGIES)
        is_label = candidate.is_marked or (is_empty and has_gap)
        if scope == ALLERGIES and is_label and section_scope.is_prescription(clause):
            return True
        is_exam_label = _LABEL.fullmatch(normalize_heading(name)) and has_gap and is_empty and name.isupper()
        if not is_item and (_ABBREVIATED_HEADING.fullmatch(name) or is_exam_label):
            return True
    if not _can_be_unlisted_heading(name):
        return False
    if has_gap and is_styled and not is_empty:
        return True
    if previous is None or body is None or heading_labels.is_item_name(name):
        return False
    has_section_word = bool(heading_labels.SECTION_WORD.search(name))
    has_same_style = (name.isupper(), candidate.is_marked) == (previous.name.isupper(), previous.is_marked)
    is_allergy = scope == ALLERGIES
    if not scope:
        return has_section_word and is_styled and (is_empty or (has_same_style and name.isupper()))
    # These two sections change the meaning of their mentions, so they must not extend over the next one.
    if not (is_styled or candidate.is_marked):
        return is_empty and has_gap and has_section_word and len(name.split()) <= 3
    if heading_labels.NO_ITEMS.fullmatch(body) or (
        has_section_word and is_styled and "history" not in name.lower()
    ):
        return True
    if heading_labels.is_item_description(clause, is_allergy=is_allergy):
        return False
    if has_section_word:
        return is_empty or has_same_style
    if not (has_same_style or (is_empty and has_gap)) or not clause:
        return False
    if clause.isupper() or get_section_type(clause.partition(":")[0]):
        return False
    if len(clause.split()) < 2 and not (is_empty and has_gap):
        return False
    # A label directly under the heading, or after other labels, is an item of a labelled list.
    return (has_gap or (is_alone and candidate.is_marked)) if is_empty else name.isupper() and ":" not in body


def find_headings(text: str, *, inline: bool) -> list[HeadingCandidate]:
    candidates = list(_find_line_candidates(text))
    if inline:
        candidates += filter(None, (_parse_label(text, label) for label in heading_labels.find_labels(text)))
        candidates += (
            HeadingCandidate(match.start(), match.end(), match[1], True, False)
            for match in heading_labels.UNMARKED_LABEL.finditer(text)
            if get_section_type(match[1]) and not is_field_label(match[1])
        )
        candidates += (
            HeadingCandidate(match.start(), match.end(), match[1], True, True)
            for match in heading_labels.QUALIFIED_LABEL.finditer(text)
            if (get_section_type(match[1]) or (is_medication_heading(match[1]) and len(match[1].split()) < 3))
            and not is_field_label(match[1])
            and not _LIST_MARKER.search(text[max(match.start() - 8, 0) : match.start()])
        )
    accepted: list[HeadingCandidate] = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.start):
        previous = accepted[-1] if accepted else None
        if previous and candidate.start < previous.body_start:
            continue
        if candidate.is_heading:
            if (role := _classify_heading(text, candidate, previous)) != "field":
                accepted.append(candidate._replace(is_ambiguous=role == "ambiguous"))
        elif _is_section_start(text, candidate, previous):
            accepted.append(candidate)
    return accepted


def list_headings(text: str, *, inline: bool = True) -> list[tuple[int, int, str]]:
    """Return each heading's start, body offset and name. Without `inline`, only those that start a line."""
    return [
        (heading.start, heading.body_start, heading.name) for heading in find_headings(text, inline=inline)
    ]
