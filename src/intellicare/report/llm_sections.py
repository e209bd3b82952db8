"""The section on the language model, which a report has only if one ran."""

from typing import Any

from intellicare.evaluation.comparisons import list_encoders, list_prompt_variants
from intellicare.report import figures
from intellicare.report.blocks import (
    MISSING_VALUE,
    ReportBlock,
    ReportCell,
    ReportRow,
    ReportSection,
    ReportTable,
    format_count,
    format_estimate,
)
from intellicare.report.definitions import VARIANT_DESCRIPTIONS, describe_variant
from intellicare.report.provenance import strip_model_directory
from intellicare.report.study import Study
from intellicare.report.verdicts import build_verdict_card

_PROMPT_NAMES = {
    "full": "With cohort lines",
    "no_cohort": "Without cohort lines",
    "no_task": "Without cohort lines or tasks",
    "difference": "The difference",
}


def _format_total_time(times: list[dict[str, Any]]) -> str:
    """Return the sum of `times`, which are items of `Study.generation_times`."""
    minutes, seconds = divmod(round(sum(time["seconds"] for time in times)), 60)
    hours, minutes = divmod(minutes, 60)
    if not (hours or minutes or seconds):
        return "under 1 s"
    text = f"{hours:,} h {minutes} min" if hours else f"{minutes} min {seconds} s".removeprefix("0 min ")
    return f"about {text}" if any(time["is_scaled"] for time in times) else text


def _describe_generation_time(study: Study) -> str:
    prompts = [name for name, usage in study.usage.items() if usage["generated_tokens"]]
    times = [time for name in prompts if (time := study.generation_times.get(name))]
    if not times:
        return "No generation time was recorded."
    if untimed_prompts := [name for name in prompts if not study.generation_times.get(name)]:
        return (
            f"Generation took {_format_total_time(times)}, excluding {', '.join(untimed_prompts)}, "
            "for which no time was recorded."
        )
    return f"Generation took {_format_total_time(times)}."


def describe_generation(study: Study) -> str:
    """Return which models wrote and embedded the analyses and what that cost, or "" if none was written."""
    if not (study.params and study.generated_tokens):
        return ""
    llm = study.params.llm
    return (
        f"{strip_model_directory(llm.model)} wrote {llm.samples} analyses of each stay, with up to "
        f"{llm.max_tokens:,} tokens each, and {strip_model_directory(study.params.embed.model)} "
        "embedded them. "
        f"They cost {study.generated_tokens:,} generated tokens. {_describe_generation_time(study)}"
    )


def build_language_model_section(study: Study) -> ReportSection | None:
    verdicts = {differences["declared"]["verdict"] for differences in study.metrics.differences.values()}
    if not study.generated_tokens and verdicts == {"not run"}:
        return None
    blocks: list[ReportBlock] = [[build_verdict_card(study, task) for task in study.tasks]]
    if study.generated_tokens:
        blocks += [describe_generation(study), _build_usage_table(study), *_build_ablation_blocks(study)]
        blocks += _build_consistency_blocks(study)
    return ReportSection("Does the language model help?", blocks)


def _build_usage_table(study: Study) -> ReportTable:
    header = [
        "Prompt",
        "Prompt tokens",
        "Prompts shortened",
        "Analyses",
        "Tokens generated",
        "Analyses cut short",
        "Generation time",
    ]
    rows: list[ReportRow] = []
    for name, usage in study.usage.items():
        time_text = "not recorded" if usage["generated_tokens"] else MISSING_VALUE
        if time := study.generation_times.get(name):
            time_text = _format_total_time([time])
        rows.append([name, *map(format_count, usage.values()), time_text])
    note = (
        "Each prompt is counted once. Analyses reused from the store count as generated, with the time "
        "measured then, which excludes loading the model. An approximate time is scaled from the "
        "measured time per analysis."
    )
    return ReportTable("Tokens and time spent", header, rows, note)


def _build_ablation_blocks(study: Study) -> list[ReportBlock]:
    models_by_task = study.metrics.models
    names = list(dict.fromkeys(name for models in models_by_task.values() for name in models))
    rows: list[ReportRow] = [
        [
            ReportCell(name, describe_variant(variant) if variant else "the encoder alone"),
            *(
                format_estimate(models.get(name, {}), metric)
                for models in models_by_task.values()
                for metric in ("auroc", "auprc")
            ),
        ]
        for encoder in list_encoders(names)
        for variant in ("", *VARIANT_DESCRIPTIONS, *list_prompt_variants(names, encoder))
        if (name := f"{encoder}+{variant}".rstrip("+")) in names
    ]
    header = ["Model", *(f"{task} {metric}" for task in study.tasks for metric in ("AUROC", "AUPRC"))]
    blocks: list[ReportBlock] = (
        [ReportTable("Controls and ablations", header, rows, "All exploratory.")] if rows else []
    )
    if study.metrics.plots["sweep"]["analyses"].nunique() > 1:
        caption = (
            "Test AUROC by the number of analyses read, with 95% intervals. Zero is the encoder alone. "
            "List k1, k2, ... in fusion.variants for more points."
        )
        blocks.append(figures.build_curve_block(study, "sweep", caption))
    return blocks


def _build_consistency_blocks(study: Study) -> list[ReportBlock]:
    if not study.disagreement:
        return []
    difference = study.disagreement.get("difference")
    if difference is None:
        conclusion = (
            "This run cannot test that. It takes both prompts: dvc exp run -S 'prompts=[full,no_cohort]'"
        )
    elif difference["distance_high"] is not None and difference["distance_high"] < 0:
        conclusion = "Here they do: the analyses disagree less with cohort lines than without."
    elif difference["distance_low"] is not None and difference["distance_low"] > 0:
        conclusion = "Here they do the opposite: the analyses disagree more with cohort lines than without."
    else:
        conclusion = "Here they make no clear difference."
    rows: list[ReportRow] = [
        [_PROMPT_NAMES.get(name, name), format_estimate(estimate, "distance", signed=name == "difference")]
        for name, estimate in study.disagreement.items()
    ]
    note = (
        "Mean cosine distance between the embedded analyses of a stay, over all stays, with a 95% interval. "
        "Analyses that agree need not be correct: repeating the cohort statistics also reduces the distance."
    )
    return [
        "The IntelliCare paper argues that cohort lines make a stay's analyses more consistent. "
        f"{conclusion}",
        ReportTable("Disagreement among a stay's analyses", ["Prompt", "Distance"], rows, note),
    ]
