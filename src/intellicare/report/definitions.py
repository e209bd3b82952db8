"""A one-sentence definition of each model."""

from intellicare.report.study import Study
from intellicare.report.wording import describe_comparator
from intellicare.variants import is_builtin_variant

_MODELS = {
    "cohort": "The outcome rates of the training cohorts (clusters of similar stays), weighted by "
    "membership.",
    "age_sex": "Ridge logistic regression on age and sex alone.",
    "logistic_codes": "The logistic model without measurements, predictor columns or earlier stays, for "
    "data that has only age, sex and codes.",
    "logistic": "Ridge logistic regression on all predictors, with the penalty tuned by "
    "cross-validation over training patients.",
    "boosting": "Gradient-boosted trees (LightGBM) on all predictors, tuned by cross-validation over "
    "training patients.",
    "boosting_audited": "The boosting model refitted without the inputs that the leakage audit lists.",
    "titles": "Ridge logistic regression on age, sex and text embeddings of the codes' titles.",
    "text": "Ridge logistic regression on a text embedding of the record.",
    "llm_score": "The language model's probability for the answer to the task's question, calibrated.",
    "stack": "An ensemble: a weighted sum of the other models' log-probabilities, with weights "
    "fitted without test stays.",
    "stack_no_analyses": "The same ensemble without the members that read generated analyses.",
    "stagenet": "StageNet, a recurrent neural network that models disease stages.",
    "concare": "ConCare, a neural network with one recurrent unit per input channel and attention "
    "across channels.",
    "grasp": "GRASP, a ConCare network that also draws on clusters of similar patients.",
    "safari": "SAFARI, a recurrent network with a graph convolution over groups of similar input channels.",
    "graphcare": "GraphCare, a graph neural network over a knowledge graph of the stay's codes.",
    "gru": "A gated recurrent network with masks for missing values.",
    "rnn": "PyHealth's recurrent neural network layer.",
    "adacare": "PyHealth's AdaCare layer.",
    "retain": "PyHealth's RETAIN layer.",
    "transformer": "PyHealth's Transformer layer.",
}
VARIANT_DESCRIPTIONS = {
    "hybrid": "the embedded prompt and the language model's analyses",
    "intellicare": "the language model's analyses",
    "prompt": "the embedded prompt, with no generation (a control)",
    "no_text": "no text (a control)",
    "shuffled": "another patient's analyses (a control)",
    "no_cohort": "analyses of a prompt without cohort lines",
    "no_task": "summaries written without cohort lines or tasks",
    "cohort_only": "the embedded cohort lines, with no generation",
    "no_perplexity": "the analyses, with no weighting by perplexity",
    "no_rectification": "the analyses, with no weighting by the encoder",
}


def describe_variant(name: str) -> str:
    """Return what the head of fusion variant `name` reads."""
    if is_builtin_variant(name):
        return VARIANT_DESCRIPTIONS.get(name, f"the inputs of fusion variant {name}")
    return f"analyses of the prompt {name}"


def define_model(name: str) -> str:
    encoder, _, variant = name.partition("+")
    if not variant:
        return _MODELS.get(name, "A model that this study's code defines.")
    return f"The {encoder} network, corrected by a head that reads {describe_variant(variant)}."


def define_models(study: Study) -> dict[str, str]:
    """Return the definition of every model of `study`. A comparator's is that of the first task."""
    definitions: dict[str, str] = {}
    for task, models in study.metrics.models.items():
        comparators = study.get_comparators(task)
        for name in models:
            definitions.setdefault(
                name,
                f"An external score. {describe_comparator(comparators[name])}"
                if name in comparators
                else define_model(name),
            )
    if study.params and (text := study.params.text_models.get("text")) and text.fine_tune:
        definitions["text"] += " The embedder was then fine-tuned on the training stays."
    return definitions
