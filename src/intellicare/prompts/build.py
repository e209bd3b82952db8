"""Build one prompt per stay, truncated to leave `llm.max_tokens` of the context for the response."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from intellicare import tables
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.llm.tokens import PromptTokenizer
from intellicare.prompts.longitudinal import Limits, StayContext, truncate_prompt
from intellicare.prompts.template_file import PromptTemplate, reads_events
from intellicare.prompts.templates import (
    PromptRecord,
    format_cohort_line,
    format_cohort_section,
    format_request,
)
from intellicare.prompts.timeline import collect_timelines
from intellicare.variants import PROMPTS

COLUMNS = ["visit_id", "age", "sex", *tables.TITLE_COLUMNS]  # and the `feature:` columns


def build_prompts(
    visits: pd.DataFrame,
    cohorts: pd.DataFrame,
    prompt: str,
    tokenizer: PromptTokenizer,
    events: VisibleEvents | None = None,
    template: PromptTemplate | None = None,
) -> pd.DataFrame:
    """Return the PROMPTS rows. No label is read: outcomes come only from `cohorts` (COHORTS rows).

    `template` is the result of `load_template` for `prompt`. Only it and `longitudinal` read `events`.
    """
    if template is None and prompt not in PROMPTS:
        raise ValueError(f"prompt {prompt!r} is not built in, so it requires `template`")
    records = _build_records(
        visits,
        events,
        has_predictors=template is not None or prompt == "longitudinal",
        has_events=reads_events(prompt, template),
    )
    visit_ids, contexts = visits["visit_id"].tolist(), list(_add_cohorts(records, visits, cohorts, prompt))
    if prompt == "cohort_only":  # only embedded, so the LLM's context limit does not apply
        sections = [context.cohort_section for context in contexts]
        return pd.DataFrame({"visit_id": visit_ids, "prompt": sections, "tokens": 0, "shortened": False})

    def render_prompt(context: StayContext, limits: Limits) -> str:
        if template is None:
            return context.format_prompt(limits)
        if not (text := template.render(context.get_variables(limits))):
            raise InputError(
                f"{template.origin}: the prompt of a stay is empty; add text that always appears"
            )
        return text

    return pd.DataFrame({"visit_id": visit_ids} | _render_within_limit(contexts, render_prompt, tokenizer))


def format_records(visits: pd.DataFrame, events: VisibleEvents) -> list[str]:
    """Return each stay's record and timeline, with no cohort lines, no request and no token limit."""
    return [context.format_prompt(context.get_full_limits()) for context in _build_records(visits, events)]


def build_question_prompts(
    visits: pd.DataFrame, events: VisibleEvents, question: str, tokenizer: PromptTokenizer
) -> list[str]:
    """Return each stay's record and timeline, followed by `question`, within the token limit."""
    contexts = [context._replace(request=question) for context in _build_records(visits, events)]
    return _render_within_limit(contexts, StayContext.format_prompt, tokenizer)["prompt"]


def _render_within_limit(
    contexts: list[StayContext], render: Callable[[StayContext, Limits], str], tokenizer: PromptTokenizer
) -> dict[str, list[Any]]:
    """Return the columns prompt, tokens and shortened of PROMPTS."""
    texts = [render(context, context.get_full_limits()) for context in contexts]
    token_counts = tokenizer.count_tokens(texts)
    is_truncated = [count > tokenizer.max_prompt_tokens for count in token_counts]
    for row in (row for row, is_too_long in enumerate(is_truncated) if is_too_long):
        context = contexts[row]
        texts[row] = truncate_prompt(partial(render, context), context.get_full_limits(), tokenizer)
        [token_counts[row]] = tokenizer.count_tokens([texts[row]])
    return {"prompt": texts, "tokens": token_counts, "shortened": is_truncated}


def _build_records(
    visits: pd.DataFrame,
    events: VisibleEvents | None,
    *,
    has_predictors: bool = True,
    has_events: bool = True,
) -> Iterator[StayContext]:
    """Yield a context with no cohorts and no request for each stay."""
    timelines = collect_timelines(
        visits if has_predictors else visits[COLUMNS], events if has_events else None
    )
    is_at_discharge = events is None or events.is_at_discharge
    stays = visits[COLUMNS].fillna({"sex": "sex unknown"}).itertuples(index=False)
    for (_, age, sex, *titles), timeline in zip(stays, timelines, strict=True):
        # Several products share one drug name, and a few codes share one title.
        distinct_titles = tuple(
            list({title.casefold(): title for title in kind_titles}.values()) for kind_titles in titles
        )
        yield StayContext(PromptRecord(age, sex, distinct_titles, is_at_discharge), timeline, [], [], "", "")


def _add_cohorts(
    records: Iterator[StayContext], visits: pd.DataFrame, cohorts: pd.DataFrame, prompt: str
) -> Iterator[StayContext]:
    outcomes, cohort_rows = _get_outcome_columns(cohorts), _group_cohort_rows(cohorts)
    request = format_request([] if prompt == "no_task" else outcomes)
    for visit_id, record in zip(visits["visit_id"], records, strict=True):
        rows, section = cohort_rows[visit_id], ""
        if prompt not in ("no_cohort", "no_task"):
            section = format_cohort_section([format_cohort_line(row, outcomes) for row in rows])
        yield record._replace(cohorts=rows, outcomes=outcomes, cohort_section=section, request=request)


def format_cohort_lines(cohorts: pd.DataFrame) -> dict[str, list[str]]:
    """Return the prompt lines of each `visit_id`, from COHORTS rows."""
    outcomes = _get_outcome_columns(cohorts)
    return {
        visit_id: [format_cohort_line(row, outcomes) for row in rows]
        for visit_id, rows in _group_cohort_rows(cohorts).items()
    }


def _group_cohort_rows(cohorts: pd.DataFrame) -> dict[str, list[dict[Any, Any]]]:
    rows = defaultdict(list)
    for row in cohorts.to_dict("records"):
        rows[row["visit_id"]].append(row)
    return rows


def _get_outcome_columns(cohorts: pd.DataFrame) -> list[str]:
    return [name for name in cohorts.columns if name not in tables.COHORTS.names]
