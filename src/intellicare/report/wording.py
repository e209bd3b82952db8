"""Phrases about the study's design that the opening, the tables and the draft methods share."""

from collections.abc import Iterable, Mapping
from typing import Any

from intellicare.evaluation.comparisons import MIN_VERDICT_EVENTS
from intellicare.registry.tasks import get_task
from intellicare.report.blocks import format_count, format_estimate
from intellicare.report.study import Study

SOURCE_NAMES = {
    "synthetic": "synthetic data",
    "table": "a table of hospital stays",
    "mimic3": "MIMIC-III",
    "mimic4": "MIMIC-IV",
    "omop": "an OMOP CDM database",
    "meds": "a MEDS data set",
    "eicu": "eICU",
    "fhir": "a FHIR export",
}
_SPLIT_METHODS = {
    "patient": "at random, by patient",
    "time": "by time, with the latest period held out",
    "column": "by the values of a column, so that whole groups are held out",
    "given": "by a column of the data that names the test stays",
}


def join_words(words: Iterable[str]) -> str:
    *leading, last = [*words] or [""]
    return f"{', '.join(leading)} and {last}" if leading else last


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def is_retrospective(study: Study, task: str) -> bool:
    return study.data["tasks"][task]["retrospective"]


def get_outcome_description(study: Study, task: str) -> str:
    return study.data["tasks"][task]["description"].rstrip(".")


def format_task_title(study: Study, task: str) -> str:
    title = capitalize_first(get_task(task).display_name)
    return f"{title} (retrospective)" if is_retrospective(study, task) else title


def format_caveat(study: Study, task: str) -> str:
    if is_retrospective(study, task):
        return (
            "Retrospective: the outcome is already known at the prediction time, so the models describe a "
            "stay and do not forecast it."
        )
    return "The outcome is conditional on the patient coming back." if task == "mortality" else ""


def describe_prediction_time(study: Study) -> str:
    time = study.data["prediction_time"]
    if isinstance(time, str):
        return "at discharge" if time == "discharge" else "at the time that the label files give"
    return f"{time:g} {'hour' if time == 1 else 'hours'} after admission" if time else "at admission"


def describe_population(study: Study) -> str:
    data = study.data
    patients = f" of {format_count(data['patients'])} patients" if isinstance(data["patients"], int) else ""
    text = (
        f"{format_count(data['visits'])} stays{patients} from "
        f"{SOURCE_NAMES.get(data['source'], data['source'])}"
    )
    return f"{text}, selected by the filter {data['filter']}" if data["filter"] else text


def describe_split(study: Study) -> str:
    if study.is_external:
        return "A model that was trained on other data was applied unchanged to all stays"
    train, valid, test = map(format_count, study.data["splits"].values())
    method = _SPLIT_METHODS.get(study.data["split"], f"by {study.data['split']}")
    if study.params and study.params.split.column:
        method = method.replace("a column", f"the column {study.params.split.column}", 1)
    if study.data["excludes_overlapping_labels"]:
        method += " and no earlier label's horizon reaching into it"
    return (
        f"Stays were split {method} (training: {train}, validation: {valid}, test: {test}). "
        "No patient is in two splits"
    )


def describe_estimate(scores: Mapping[str, Any], metric: str, signed: bool = False) -> str:
    """Return an estimate for running text, with its interval and without its deviation over seeds."""
    cell = format_estimate({**scores, f"{metric}_sd": None}, metric, signed)
    return f"{cell.text} (95% interval {cell.detail})" if cell.detail else cell.text


def describe_comparator(details: Mapping[str, Any]) -> str:
    """Return how a comparator's scores were converted to risks."""
    text = {
        "probability": "Its values are used as probabilities, unchanged.",
        "calibrated": "A logistic regression, fitted on the training stays, converts it to risks.",
        "ranking": "No training stays calibrate it, so it is assessed for discrimination only, with a higher "
        "score read as a higher risk.",
    }[details["method"]]
    return f"{text} Higher scores have lower risks." if details["reversed"] else text


def describe_coverage(name: str, details: Mapping[str, Any]) -> str:
    """Return a sentence on the test stays that have a score of the comparator `name`."""
    count = f"{details['stays']:,} " if isinstance(details["stays"], int) else ""
    return f"{name} is evaluated and compared on the {count}test stays that have a score."


def describe_ranges(study: Study) -> str:
    return (
        f"Where an exact value would reveal a count under {study.min_count}, the cell gives a range that "
        "contains it. Its interval covers that whole range and treats stays as independent."
    )


def format_warnings(study: Study, task: str) -> str:
    sentences = []
    if not study.metrics.differences[task]["declared"]["enough_events"]:
        sentences.append(
            f"The test split has under {MIN_VERDICT_EVENTS} events, so estimates are unreliable "
            "and the intervals are too narrow."
        )
    if study.is_redacted(task):
        sentences.append(
            f"Exact estimates and curves would reveal a count under {study.min_count}, so only rounded "
            "estimates are shown. For public data, set evaluation.min_count to 0."
        )
    return " ".join(sentences)


def describe_chance_models(study: Study, task: str, models: Iterable[str]) -> str:
    """Return a sentence that names those of `models` that are no better than chance, or ""."""
    names = [name for name in models if name in study.metrics.differences[task]["no_better_than_chance"]]
    if not names:
        return ""
    return (
        f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} no better than chance: "
        "no 95% interval puts the test AUROC above 50%."
    )
