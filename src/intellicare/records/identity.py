"""The birth date and sex that one patient's documents state."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from intellicare.records.row_types import DocumentRow


def get_birth_parts(document: DocumentRow) -> tuple[int, ...]:
    """Return (year, month, day), or the prefix of it that `document` states."""
    if born := document["born"]:
        return born.year, born.month, born.day
    year, month = document.get("birth_year"), document.get("birth_month")
    return () if not year else (year, month) if month else (year,)


def find_conflicting_fields(documents: Sequence[DocumentRow]) -> set[str]:
    """Return those of "born" and "sex" for which `documents` state incompatible values."""
    births = set(map(get_birth_parts, documents)) - {()}
    conflicts = set()
    longest = max(births, key=len, default=())
    if any(birth != longest[: len(birth)] for birth in births):
        conflicts.add("born")
    if len({document["sex"] for document in documents} - {None}) > 1:
        conflicts.add("sex")
    return conflicts


def has_field(document: DocumentRow, field: str) -> bool:
    """Return whether `document` states `field`, which is "born" or "sex"."""
    return bool(get_birth_parts(document) if field == "born" else document["sex"])


def find_mode[T: Hashable](values: Iterable[T | None]) -> T | None:
    """Return the most frequent non-null value, or None for a tie."""
    ranking = Counter(value for value in values if value is not None).most_common(2)
    if not ranking or (len(ranking) == 2 and ranking[0][1] == ranking[1][1]):
        return None
    return ranking[0][0]


def resolve_birth(documents: Iterable[DocumentRow]) -> tuple[int, ...]:
    """Return the most frequent birth year, month and day, up to the first part that is missing or tied."""
    births, resolved = list(map(get_birth_parts, documents)), tuple[int, ...]()
    for index in range(3):
        part = find_mode(birth[index] for birth in births if len(birth) > index and birth[:index] == resolved)
        if part is None:
            break
        resolved += (part,)
    return resolved
