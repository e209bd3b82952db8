"""Selection of the model pairs to compare, and the verdict of the declared comparison."""

from typing import Any

from intellicare.evaluation.bootstrap import Estimate
from intellicare.evaluation.config import ComparisonConfig
from intellicare.registry.encoders import ENCODERS
from intellicare.variants import VARIANTS, is_builtin_variant

# Below this many events a percentile interval is too narrow to support a verdict.
MIN_VERDICT_EVENTS = 20
PAIRED_METRICS = ("auroc", "auprc")

Estimates = dict[str, dict[str, Estimate]]  # by model, then metric


def list_encoders(models: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(model.partition("+")[0] for model in models) if name in ENCODERS]


def list_prompt_variants(models: list[str], encoder: str) -> list[str]:
    """Return the variants of `encoder` in `models` that are named after a prompt, such as `longitudinal`."""
    variants = (model.removeprefix(f"{encoder}+") for model in models if model.startswith(f"{encoder}+"))
    return [name for name in variants if not is_builtin_variant(name)]


def resolve_declared_pair(encoder: str | None, comparison: ComparisonConfig) -> tuple[str, str]:
    encoder_name = encoder or "encoder"
    against = {"encoder": encoder_name, "boosting": "boosting"}.get(
        comparison.against, f"{encoder_name}+{comparison.against}"
    )
    return f"{encoder_name}+{comparison.variant}", against


def compute_difference(model: dict[str, Estimate], reference: dict[str, Estimate]) -> dict[str, float | None]:
    """Return `model` minus `reference` in PAIRED_METRICS, with intervals. Both need the same replicates."""
    return {
        key: value
        for metric in PAIRED_METRICS
        for key, value in model[metric].subtract(reference[metric]).compute_interval(metric).items()
    }


def compute_paired_differences(
    estimates: Estimates, declared_models: tuple[str, str], extra_pairs: list[tuple[str, str]]
) -> dict[str, Any]:
    """Return {model: {reference: model minus reference}} for each compared pair in `estimates`."""
    pairs = [declared_models, *extra_pairs]
    for encoder in list_encoders(list(estimates)):
        references = (encoder, *(f"{encoder}+{name}" for name in VARIANTS), "boosting")
        pairs += [(f"{encoder}+intellicare", name) for name in references if name != f"{encoder}+hybrid"]
        pairs += [
            (f"{encoder}+hybrid", name)
            for name in (encoder, f"{encoder}+prompt", f"{encoder}+intellicare", "boosting")
        ]
        pairs += [(f"{encoder}+prompt", reference) for reference in (encoder, f"{encoder}+no_text")]
        for variant in list_prompt_variants(list(estimates), encoder):
            pairs += [(f"{encoder}+intellicare", f"{encoder}+{variant}"), (f"{encoder}+{variant}", encoder)]
    pairs += [("stack", reference) for reference in estimates]
    differences: dict[str, Any] = {}
    for model, reference in dict.fromkeys(pairs):
        if model != reference and model in estimates and reference in estimates:
            differences.setdefault(model, {})[reference] = {
                "exploratory": (model, reference) != declared_models
            } | compute_difference(estimates[model], estimates[reference])
    return differences


def compute_verdict(pair: dict[str, Any] | None, metric: str, has_enough_events: bool) -> dict[str, Any]:
    difference, low, high = ((pair or {}).get(metric + suffix) for suffix in ("", "_low", "_high"))
    if pair is None:
        conclusion = "not run"
    elif not has_enough_events or low is None or high is None:
        conclusion = "too few events to tell"
    else:
        conclusion = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
    return {
        "metric": metric,
        "verdict": conclusion,
        "enough_events": has_enough_events,
        "difference": difference,
        "low": low,
        "high": high,
    }
