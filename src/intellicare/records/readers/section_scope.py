"""The extent of allergy lists and family histories, which set their mentions' negation or subject."""

import re
from typing import Literal

from intellicare.records.readers import heading_labels

type LabelRole = Literal["heading", "field", "ambiguous"]

CONTEXT_LENGTH = 300  # characters that are inspected on each side of a label

_DOSE = re.compile(r"\d ?(?:mc?g|ml|units?)\b|\b(?:daily|nightly|[btq]id|prn|qhs)\b", re.IGNORECASE)
_DRUG_CATEGORY = re.compile(r"medications?|meds", re.IGNORECASE)
_OTHER_CATEGORY = r"\b(?:foods?|environment\w*|seasonal|insects?|contrast)"
_RELATIVE_FIELD = re.compile(
    r"(?:medical|surgical) history|problems|diagnos[ei]s|dx|surgeries|comorbidities|medications?|meds",
    re.IGNORECASE,
)
_DEMOGRAPHICS = re.compile(
    r"\b(?:alive|living|deceased|dead|died|aged?|at|is|and|years?|old|yo|status|relationship)\b|[\W\d]",
    re.IGNORECASE,
)
_PROBLEM_STATUS = re.compile(
    r"(?:(?:well|poorly)[ -])?(?:controlled|stable|improv\w+|worse\w*|treated|managed|takes|taking|uses"
    r"|continue|start)\b",
    re.IGNORECASE,
)
_SENTENCE_BOUNDARY = re.compile(r"(?<=\w\w[.;]|.\)[.;]) +(?=[A-Z])")
_PRONOUN = re.compile(r"(?:s?he|they|both|h(?:is|er)|their)\b", re.IGNORECASE)


def get_clause(text: str, offset: int) -> str:
    """Return the text from `offset` to the end of its sentence or line."""
    return re.split(r"\.(?!\d)|[\n\f]", text[offset : offset + CONTEXT_LENGTH].lstrip())[0]


def is_prescription(clause: str) -> bool:
    """Return whether `clause` states a dose or a frequency, and no allergic reaction."""
    return bool(_DOSE.search(clause)) and not heading_labels.is_item_description(clause, is_allergy=True)


def is_problem_status(clause: str) -> bool:
    """Return whether `clause`, after "Allergies:", assesses a condition: "controlled on loratadine"."""
    return bool(_PROBLEM_STATUS.match(clause))


def classify_allergy_label(name: str, body: str, following_text: str) -> LabelRole:
    """Return the role of the known heading `name` between an allergy list's `body` and the next text."""
    clause = get_clause(following_text, 0)
    if not _DRUG_CATEGORY.fullmatch(name) or _DOSE.search(clause) or re.search(r"\bfor\b", clause):
        return "heading"
    paragraph = re.split(r"\n\s*\n", following_text)[0]
    has_category_label = re.search(rf"{_OTHER_CATEGORY}:", f"{body} {paragraph}", re.IGNORECASE)
    has_category = has_category_label or re.search(_OTHER_CATEGORY, body, re.IGNORECASE)
    if heading_labels.is_item_description(clause, is_allergy=True):
        return "field" if has_category or not body.strip() else "ambiguous"
    return "ambiguous" if has_category_label and not name.isupper() else "heading"


def classify_family_label(name: str, body: str, *, has_same_style: bool) -> LabelRole:
    """Return the role of the known heading `name` after a family history's `body`."""
    line = body.removesuffix("\n").rpartition("\n")[2]
    relatives = list(heading_labels.RELATIVE.finditer(line))
    if not relatives or not _RELATIVE_FIELD.fullmatch(name) or (name.isupper() and not line.isupper()):
        return "heading"
    # A relative who has no condition yet, as in "Mother, age 70", is the subject of the next field.
    is_incomplete = not _DEMOGRAPHICS.sub("", line[relatives[-1].end() :])
    if body.endswith("\n") or _DRUG_CATEGORY.fullmatch(name):
        return "ambiguous" if is_incomplete and not has_same_style else "heading"
    if is_incomplete and not re.search(r"\bin (?:\w+ ){0,2}\Z", line[: relatives[-1].start()]):
        return "field"
    return "heading" if has_same_style else "ambiguous"


def _find_ambiguous_label(text: str, start: int, end: int, *, is_allergy: bool) -> int | None:
    """Return the offset of the first label in `text[start:end]` that can be an item or a heading."""
    body = text[start:end]
    labels = [(label.start, label.text, label.body_start) for label in heading_labels.find_labels(body)]
    title = re.match(r"\s*([A-Z][A-Z /&]+)\n(?=\S+ [a-z]+ \S)", body)
    if title:
        labels.insert(0, (title.start(1), title[1], title.end()))
    for offset, name, body_offset in labels:
        clause = get_clause(body, body_offset)
        is_item = (
            heading_labels.is_item_name(name)
            or _DRUG_CATEGORY.fullmatch(name)
            or _RELATIVE_FIELD.fullmatch(name)
            or heading_labels.is_item_description(clause, is_allergy=is_allergy)
            or heading_labels.NO_ITEMS.fullmatch(clause)
            or re.fullmatch(r"\W*(?:yes|no|positive)?\W*", clause, re.IGNORECASE)
        )
        if not is_item and name[0].isupper():
            return start + offset
    return None


def find_scope_end(text: str, start: int, end: int, *, is_allergy: bool, is_inline: bool) -> tuple[int, bool]:
    """Return where the list in `text[start:end]` ends, and whether the rest may still belong to it.

    `is_inline` is true if the list's heading is in the middle of a line.
    """
    label_start = _find_ambiguous_label(text, start, end, is_allergy=is_allergy)
    limit = end if label_start is None else label_start
    for index, boundary in enumerate(_SENTENCE_BOUNDARY.finditer(text, start, limit)):
        clause = get_clause(text, boundary.end())
        if heading_labels.is_item_description(clause, is_allergy=is_allergy):
            continue
        is_sentence = len(clause.split()) > 3
        if index == 0 and heading_labels.NO_ITEMS.fullmatch(text, start, boundary.start()):
            remainder = text[boundary.end() : end]
            has_items = heading_labels.is_item_description(remainder, is_allergy=is_allergy)
            return boundary.end(), has_items or not is_sentence
        if is_sentence and (is_allergy or (is_inline and not _PRONOUN.match(clause))):
            return boundary.end(), True
    return limit, label_start is not None
