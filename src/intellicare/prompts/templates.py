"""The three parts of a prompt: the record, the cohort lines and the request."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from intellicare.registry.tasks import get_task
from intellicare.tables import CODE_KINDS

MAX_REPORTED_AGE = 89  # greater ages can identify a patient, and are stored as 90


class PromptRecord(NamedTuple):
    age: float
    sex: str
    titles: tuple[list[str], ...]  # one list for each of CODE_KINDS
    is_at_discharge: bool  # otherwise the stay's own codes are unknown, and `titles` are of past codes


def format_record(record: PromptRecord, title_counts: Sequence[int]) -> str:
    """Format `record` with the first `title_counts[i]` titles of kind i."""
    if math.isnan(record.age):
        age = "age unknown"
    else:
        age = (
            f"aged over {MAX_REPORTED_AGE}"
            if int(record.age) > MAX_REPORTED_AGE
            else f"aged {int(record.age)}"
        )
    lines = [f"Hospital patient: {record.sex}, {age}."]
    for kind, titles, count in zip(CODE_KINDS, record.titles, title_counts, strict=True):
        omission_note = [f"{len(titles) - count} not shown"] if count < len(titles) else []
        if titles or record.is_at_discharge:
            heading = kind.capitalize() if record.is_at_discharge else f"Past {kind}"
            lines.append(f"{heading} ({len(titles)}): {'; '.join(titles[:count] + omission_note) or 'none'}.")
    return "\n".join(lines)


def format_cohort_line(cohort: Mapping[Any, Any], outcomes: Sequence[str]) -> str:
    statistics = [
        (cohort["age"], "age {:.0f}"),
        (cohort["male"], "{:.0%} male"),
        *((cohort[kind] or math.nan, "{:.1f} " + kind) for kind in CODE_KINDS),
        *(
            (cohort[name], get_task(name).display_name + (" {:.1f} days" if name == "los" else " {:.1%}"))
            for name in outcomes
        ),
    ]
    label = "All patients" if cohort["cohort"] < 0 else f"{cohort['probability']:.0%} match"
    return f"- {label}: " + ", ".join(
        template.format(value) for value, template in statistics if not math.isnan(value)
    )


def format_cohort_section(lines: Sequence[str]) -> str:
    return "\n".join(["Averages in groups of similar past patients:", *lines])


def format_request(outcomes: Sequence[str]) -> str:
    summary = "Write a short summary of this patient."
    if not outcomes:
        return summary
    phrases = "; ".join(get_task(name).display_name for name in outcomes)
    return f"{summary} Then judge each of these from the record, with a reason: {phrases}."
