"""Each task's opening finding, and its verdict on the language model, as cards."""

from intellicare.evaluation.comparisons import compute_verdict
from intellicare.evaluation.disclosure import is_finite_number
from intellicare.evaluation.selection import AUDITED_MODEL
from intellicare.report import wording
from intellicare.report.blocks import METRIC_NAMES, ReportCard, ReportCell, format_estimate
from intellicare.report.study import Study

_ENCODER_SELECTIONS = {
    "validation": "the best encoder on validation",
    "parameter": "the encoder named in the parameters",
    "order": "the first encoder listed, since validation could not rank them",
}
_MODEL_SELECTIONS = {
    "validation": "Models were chosen on the validation split, never on the test split.",
    "parameter": "The model was named in advance.",
    "order": "No validation split could rank the models, so they were taken in a fixed order.",
}
_REFERENCE_DESCRIPTIONS = {
    "prompt": ("the prompt alone", "reads the same prompt with no generation"),
    "no_text": ("no text", "is the same head with no text"),
    "shuffled": ("shuffled analyses", "reads another patient's analyses"),
    "encoder": ("the encoder", "is the encoder alone"),
    "boosting": ("boosting", "is boosted trees on all of the prompt's inputs"),
}
_RELATIONS = {
    "better": "is better than",
    "worse": "is worse than",
    "no clear difference": "shows no clear difference from",
}


def describe_comparisons(study: Study, task: str) -> list[str]:
    """Return a sentence on the featured model against each of the strongest baseline and comparator."""
    featured, metric = study.get_featured(task), study.settings.comparison.metric
    has_enough_events = study.metrics.differences[task]["declared"]["enough_events"]
    sentences = []
    for role in ("baseline", "comparator"):
        pair = study.get_pair(task, featured["model"], featured[role])
        if has_enough_events and is_finite_number(pair.get(f"{metric}_low")):
            relation = _RELATIONS[compute_verdict(pair, metric, has_enough_events)["verdict"]]
            sentences.append(
                f"{featured['model']} {relation} the {role} {featured[role]}: "
                f"{wording.describe_estimate(pair, metric, signed=True)} {METRIC_NAMES[metric]} points."
            )
    return sentences


def describe_audit_effect(study: Study, task: str) -> str:
    """Return the test AUROC of `boosting` without and with the audited inputs."""
    models = study.metrics.models[task]
    if AUDITED_MODEL not in models:
        return "No model was refitted without them."
    without, with_inputs = (
        wording.describe_estimate(models[name], "auroc") for name in (AUDITED_MODEL, "boosting")
    )
    return f"Without them, boosting has an AUROC of {without}; with them, {with_inputs}."


def build_finding_card(study: Study, task: str) -> ReportCard:
    featured, models = study.get_featured(task), study.metrics.models[task]
    model, metric = featured["model"], study.settings.comparison.metric
    roles = {
        "model": "Featured model",
        "baseline": "Strongest baseline",
        "comparator": "Strongest comparator",
    }
    rows = [
        (ReportCell(featured[role], label), format_estimate(models[featured[role]], metric))
        for role, label in roles.items()
        if featured[role]
    ]
    notes = [_MODEL_SELECTIONS[featured["chosen_by"]]]
    if featured["comparator"] and (details := study.get_comparators(task)[featured["comparator"]])["missing"]:
        notes.append(wording.describe_coverage(featured["comparator"], details))
    warnings = [wording.describe_chance_models(study, task, [model]), wording.format_caveat(study, task)]
    if audited_inputs := study.metrics.details[task].get("audit"):
        warnings.append(
            f"The leakage audit lists {len(audited_inputs)} of the inputs. "
            f"{describe_audit_effect(study, task)}"
        )
    return ReportCard(
        title=wording.format_task_title(study, task),
        task=task,
        style="finding",
        headline=f"{model}: AUROC {format_estimate(models[model] | {'auroc_sd': None}, 'auroc').text}",
        sentences=describe_comparisons(study, task),
        column_name=f"Test {METRIC_NAMES[metric]}, %",
        rows=rows,
        warnings=list(filter(None, warnings)),
        note=" ".join([*notes, wording.format_warnings(study, task)]).strip(),
    )


def build_verdict_card(study: Study, task: str) -> ReportCard:
    declared, models = study.metrics.differences[task]["declared"], study.metrics.models[task]
    model, against, metric, conclusion = (declared[key] for key in ("model", "against", "metric", "verdict"))
    comparison = study.settings.comparison
    reference_name, reference_description = _REFERENCE_DESCRIPTIONS[comparison.against]
    explanation, sentences = f"The declared comparison is {model} against {against}.", []
    if conclusion == "not run":
        explanation += " List an encoder in encoders, and both variants in fusion.variants."
    elif conclusion != "too few events to tell":
        explanation = (
            f"{model} minus {against}, which {reference_description}. "
            f"{declared['encoder']} is {_ENCODER_SELECTIONS[declared['encoder_chosen_by']]}."
        )
        if is_finite_number(study.get_pair(task, model, against).get(metric)):
            difference = wording.describe_estimate(study.get_pair(task, model, against), metric, signed=True)
            sentences.append(f"{difference} {METRIC_NAMES[metric]} points.")
    stack_pair = study.get_pair(task, "stack", "stack_no_analyses")
    if is_finite_number(stack_pair.get(metric)):
        sentences.append(
            f"In the ensemble, stack minus stack_no_analyses is "
            f"{wording.describe_estimate(stack_pair, metric, signed=True)} {METRIC_NAMES[metric]} points."
        )
    head = f"The +{comparison.variant} head"
    better, worse = {
        "intellicare": ("The analyses beat", "The analyses lose to"),
        "hybrid": ("Adding the analyses beats", "Adding the analyses loses to"),
    }.get(comparison.variant, (f"{head} beats", f"{head} loses to"))
    headlines = {"better": f"{better} {reference_name}", "worse": f"{worse} {reference_name}"}
    names = dict.fromkeys([model, against, declared["encoder"], "stack", "stack_no_analyses"])
    displayed_models = [name for name in names if name in models]
    return ReportCard(
        title=wording.format_task_title(study, task),
        task=task,
        style=conclusion.replace(" ", "-"),
        headline=headlines.get(conclusion, conclusion.capitalize()),
        sentences=sentences,
        column_name=f"Test {METRIC_NAMES[metric]}, %",
        rows=[(ReportCell(name), format_estimate(models[name], metric)) for name in displayed_models],
        warnings=list(filter(None, [wording.describe_chance_models(study, task, displayed_models)])),
        note=f"{explanation} {wording.format_warnings(study, task)}".strip(),
    )
