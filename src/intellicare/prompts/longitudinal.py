"""The `longitudinal` prompt and users' templates: the record with its timeline, within the token limit."""

import bisect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from intellicare.errors import InputError
from intellicare.llm.tokens import PromptTokenizer
from intellicare.prompts import timeline as timelines
from intellicare.prompts.templates import MAX_REPORTED_AGE, PromptRecord, format_record
from intellicare.prompts.timeline import Timeline
from intellicare.registry.tasks import get_task
from intellicare.tables import CODE_KINDS, COHORTS

# These bound the cost of a prompt whatever the model's context length.
MAX_MEASUREMENTS = 60
MAX_EARLIER_VISITS = 5
MAX_VISIT_TITLES = 12


class Limits(NamedTuple):
    """The maximum number of items of each list in a prompt."""

    earlier_visits: int
    medications: int
    other_items: int  # each of the conditions, procedures, predictors and measurements


class StayContext(NamedTuple):
    """Everything that a prompt may contain about one stay. It has no id and no label."""

    record: PromptRecord
    timeline: Timeline
    cohorts: list[dict[Any, Any]]  # COHORTS rows
    outcomes: list[str]
    cohort_section: str
    request: str

    def get_full_limits(self) -> Limits:
        conditions, procedures, medications = map(len, self.record.titles)
        predictors, measurements, earlier_visits = map(len, self.timeline)
        return Limits(earlier_visits, medications, max(conditions, procedures, predictors, measurements))

    def _get_title_counts(self, limits: Limits) -> list[int]:
        return [limits.other_items, limits.other_items, limits.medications]

    def format_timeline(self, limits: Limits) -> str:
        predictors, measurements, visits = self.timeline
        lines = []
        items = [
            timelines.format_predictor(name, value) for name, value in predictors.items() if value is not None
        ]
        if items:
            lines.append(
                f"Other data: {'; '.join(timelines.format_limited_list(items, limits.other_items))}."
            )
        if items := list(map(timelines.format_measurement, measurements)):
            count = min(limits.other_items, MAX_MEASUREMENTS)
            lines += ["Latest measurements:", *timelines.format_limited_list(items, count, "- ")]
        if items := [timelines.format_earlier_visit(visit, MAX_VISIT_TITLES) for visit in visits]:
            count = min(limits.earlier_visits, MAX_EARLIER_VISITS)
            lines += ["Earlier stays:", *timelines.format_limited_list(items, count, "- ")]
        return "\n".join(lines)

    def format_prompt(self, limits: Limits) -> str:
        """Return the `longitudinal` prompt. It equals `full` for a stay with an empty timeline."""
        record = format_record(self.record, self._get_title_counts(limits))
        if (timeline := self.format_timeline(limits)) and not any(self.record.titles):
            record = record.partition("\n")[0]  # "Conditions (0): none" would be false for data with no codes
        return "\n\n".join(filter(None, [record, timeline, self.cohort_section, self.request]))

    def get_variables(self, limits: Limits) -> dict[str, Any]:
        """Return the variables of a user's template, as plain values with None for a missing one."""
        (age, sex, titles, _), (predictors, measurements, visits) = self.record, self.timeline
        title_counts = self._get_title_counts(limits)
        return {
            "age": None if math.isnan(age) else min(int(age), MAX_REPORTED_AGE + 1),
            "sex": sex if sex in ("male", "female") else None,
            **{
                kind: items[:count]
                for kind, items, count in zip(CODE_KINDS, titles, title_counts, strict=True)
            },
            "predictors": predictors,
            "measurements": [item._asdict() for item in measurements[: limits.other_items]],
            "earlier_visits": [item._asdict() for item in visits[: limits.earlier_visits]],
            "cohorts": [
                {
                    name: None if math.isnan(row[name]) else row[name]
                    for name in (*COHORTS.names[2:], *self.outcomes)
                }
                for row in self.cohorts
            ],
            "outcomes": {name: get_task(name).display_name for name in self.outcomes},
            "record": format_record(self.record, title_counts),
            "timeline": self.format_timeline(limits),
            "cohort_section": self.cohort_section,
            "request": self.request,
        }


def truncate_prompt(render: Callable[[Limits], str], limits: Limits, tokenizer: PromptTokenizer) -> str:
    """Return the longest prompt within the token limit.

    The oldest visits are removed first, then medications, then the last items of the longest other lists.
    """
    # An omission note can be longer than the item that it replaces, so the result of the bisection depends
    # on this exact list. Changing it changes prompts, which invalidates their stored analyses.
    candidates = [limits]
    for name in Limits._fields:
        for count in reversed(range(getattr(limits, name))):
            limits = limits._replace(**{name: count})
            candidates.append(limits)
    index = bisect.bisect_left(
        candidates,
        True,
        key=lambda limits: tokenizer.count_tokens([render(limits)])[0] <= tokenizer.max_prompt_tokens,
    )
    if index == len(candidates):
        raise InputError(
            f"llm.max_tokens leaves {tokenizer.max_prompt_tokens} tokens of the model's context for the "
            "prompt, too few even for a record with no codes; lower llm.max_tokens or raise llm.context"
        )
    return render(candidates[index])
