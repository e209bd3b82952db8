"""Statements about the study that the run supports, for the draft methods and the checklist."""

from intellicare.evaluation.comparisons import list_encoders
from intellicare.evaluation.outcome_counts import SPLITS
from intellicare.registry.tasks import get_task
from intellicare.report import wording
from intellicare.report.blocks import (
    METRIC_NAMES,
    format_count,
)
from intellicare.report.input_sections import list_predictors
from intellicare.report.study import Study
from intellicare.report.verdicts import describe_comparisons

AUTHOR_MARK = "[Author:"
_VALIDATION_DESIGNS = {
    "time": "temporal validation on a later period",
    "column": "validation on held-out groups of stays",
    "given": "validation on a predefined test set",
}


def mark_for_author(request: str) -> str:
    return f"{AUTHOR_MARK} {request}.]"


def build_title(study: Study) -> str:
    outcomes = wording.join_words(get_task(task).display_name for task in study.tasks)
    verb = (
        "Classifying" if all(wording.is_retrospective(study, task) for task in study.tasks) else "Predicting"
    )
    return f"{verb} {outcomes} from data known {wording.describe_prediction_time(study)}"


def _describe_outcome(study: Study, task: str) -> str:
    description = wording.get_outcome_description(study, task)
    return f"The outcome of the task {task} was {description}. {wording.format_caveat(study, task)}".strip()


def _describe_cross_validation(study: Study) -> str:
    results = study.cross_validation
    if not results or results.get("is_stale"):
        return ""
    return (
        f" The models were also cross-validated in {len(results['experiments'])} folds that share no "
        "patient, "
        "and their out-of-fold predictions were pooled."
    )


def _describe_size(study: Study, task: str) -> str:
    counts = study.data["events"][task]
    splits = (
        {"test": "test"}
        if study.is_external
        else dict(zip(SPLITS, ("training", "validation", "test"), strict=True))
    )
    parts = [
        f"{name}: {format_count(counts['labelled'][split])} stays"
        + (f", {format_count(counts['events'][split])} events" if "events" in counts else "")
        for split, name in splits.items()
    ]
    return f"{wording.format_task_title(study, task)}, {'; '.join(parts)}."


def _describe_finding(study: Study, task: str) -> str:
    model = study.get_featured(task)["model"]
    auroc = wording.describe_estimate(study.metrics.models[task][model], "auroc")
    finding = f"{wording.format_task_title(study, task)}: {model} has an AUROC of {auroc}."
    return " ".join([finding, *describe_comparisons(study, task)])


def _describe_fitting(study: Study) -> str:
    sentences = ["Models were fitted on the training stays."]
    if list_encoders(study.model_names):
        sentences.append("The networks' epochs were chosen on the validation stays.")
    if "stack" in study.model_names:
        sentences.append("The ensemble's weights were fitted on held-out predictions, without test stays.")
    if all(study.get_featured(task)["chosen_by"] == "validation" for task in study.tasks):
        metric_name = METRIC_NAMES[study.settings.comparison.metric]
        return " ".join([*sentences, f"The featured model was chosen by validation {metric_name}."])
    return " ".join([*sentences, "Where validation could not rank them, models were taken in a fixed order."])


def _describe_missing_data(study: Study) -> str:
    sentences = {
        "A stay whose outcome is unknown was left out of that task.": True,
        "The boosted trees handle missing values natively.": "boosting" in study.model_names,
        "The logistic regression imputes a missing number with its training median, and adds an indicator "
        "of missingness.": "logistic" in study.model_names,
        "Missing comparator scores were not imputed, and each comparator was compared on the stays that have "
        "its score.": study.settings.comparators,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _describe_timing(study: Study) -> str:
    text = f"Predictions were made {wording.describe_prediction_time(study)}, from data recorded by then."
    if study.data["source"] == "table":
        text += " Predictors in the visit table have no timestamps, and were assumed to be known by then."
    return text


def collect_statements(study: Study) -> dict[str, str]:
    """Return the sentences that the run supports, by key."""
    settings, details = study.settings, study.metrics.details
    exclusions = [
        f"{reason.replace('_', ' ')}: {format_count(count)}"
        for reason, count in study.data["excluded"].items()
    ]
    thresholds = wording.join_words(f"{100 * threshold:g}%" for threshold in sorted(settings.thresholds))
    audited = [
        f"{len(details[task]['audit'])} for {task}" for task in study.tasks if "audit" in details[task]
    ]
    design = _VALIDATION_DESIGNS.get(study.data["split"], "internal validation on held-out patients")
    has_binary_task = any(get_task(task).class_count == 2 for task in study.tasks)
    development = {
        "objective": f"Development of prediction models, with {design}.",
        "selection": _describe_fitting(study),
        "clusters": "Whole groups of stays were held out, and performance was pooled over them."
        if study.data["split"] == "column"
        else "",
        "transformation": "Vocabularies, scaling and summaries of predictors were fitted on training "
        "stays only.",
        "imbalance": "Classes were neither resampled nor reweighted.",
        "updating": "This run did not update any model after its evaluation.",
        "differences": "The section Characteristics compares the splits.",
    }
    external = {
        "objective": "External validation of a trained prediction model.",
        "updating": "The results under Performance are those of the unchanged model.",
    }
    return (external if study.is_external else development) | {
        "title": f"{build_title(study)}.",
        "findings": " ".join(_describe_finding(study, task) for task in study.tasks),
        "population": f"The study analysed {wording.describe_population(study)}.",
        "eligibility": f"Stays were excluded for these reasons: {'; '.join(exclusions)}."
        if exclusions
        else "No stay was excluded.",
        "preparation": f"Stays were preprocessed by IntelliCare (data.rules: {study.data['rules']}).",
        "outcomes": " ".join(_describe_outcome(study, task) for task in study.tasks),
        "predictors": f"The candidate predictors were {wording.join_words(list_predictors(study))}.",
        "timing": _describe_timing(study),
        "size": " ".join(_describe_size(study, task) for task in study.tasks),
        "missing": _describe_missing_data(study),
        "split": f"{wording.describe_split(study)}.{_describe_cross_validation(study)}",
        "subgroups": "Performance was also assessed by "
        f"{wording.join_words(dict.fromkeys(['sex', 'age', *settings.subgroups]))}.",
        "measures": "Discrimination was measured by AUROC and AUPRC, and overall accuracy by the Brier "
        "score. "
        + ("Calibration and net benefit were assessed for binary outcomes. " if has_binary_task else "")
        + f"Unless stated otherwise, 95% intervals are percentiles of {settings.replicates:,} bootstrap "
        "resamples of test patients, which all models shared, so differences are paired. They do not reflect "
        "retraining, and are not corrected for multiple comparisons.",
        "output": "Each trained model outputs a probability."
        + (f" Stays were flagged at risks of {thresholds}." if thresholds else ""),
        "calculation": "The command intellicare predict applies the saved models, and intellicare "
        "export packages them.",
        "audit": "The training stays were audited for inputs that may record the outcome. Number found: "
        f"{wording.join_words(audited)}."
        if audited
        else "",
        "software": " ".join(f"{name}: {value}." for name, value in study.provenance.items()),
        "flow": "See the section Participants.",
        "characteristics": "See the section Characteristics.",
        "performance": "See the sections Performance, Calibration and decisions, and Subgroups.",
    }
