"""The inputs of each fusion variant, and the names of the prompts, controls and baselines."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator

ABLATION_PROMPTS = ("no_cohort", "no_task", "cohort_only")
PROMPTS = ("full", "longitudinal", *ABLATION_PROMPTS)
TEMPLATE_SUFFIXES = (".jinja", ".jinja2", ".j2")
CONTROLS = ("no_text", "shuffled", "prompt")
BASELINES = ("cohort", "age_sex", "logistic", "boosting", "titles")
TEXT_MODELS = ("text", "llm_score")
CODES_BASELINE = "logistic_codes"  # `logistic` without features, for scoring an input that has only codes

_PROMPT_NAME_PATTERN = rf"[A-Za-z][A-Za-z0-9_-]*({'|'.join(map(re.escape, TEMPLATE_SUFFIXES))})?"
_FIRST_K_PATTERN = r"k([1-9]\d*)"


class Variant(NamedTuple):
    prompt: str | None  # the prompt whose embeddings it reads
    text_source: Literal["analyses", "prompt"] | None  # `hybrid` reads the prompt as well as the analyses
    analysis_count: int | None = None  # the number of analyses, if the variant fixes it


# `get_variant` replaces `full` with the run's main prompt.
VARIANTS = {
    "intellicare": Variant("full", "analyses"),
    "hybrid": Variant("full", "analyses"),
    "no_cohort": Variant("no_cohort", "analyses"),
    "no_task": Variant("no_task", "analyses"),
    "cohort_only": Variant("cohort_only", "prompt"),
    "no_perplexity": Variant("full", "analyses"),
    "no_rectification": Variant("full", "analyses"),
    "no_text": Variant(None, None),
    "shuffled": Variant("full", "analyses"),
    "prompt": Variant("full", "prompt"),
}


def is_builtin_variant(name: str) -> bool:
    return name in VARIANTS or bool(re.fullmatch(_FIRST_K_PATTERN, name))


def get_main_prompt(prompts: Sequence[str]) -> str:
    """Return the prompt that `+intellicare`, `+hybrid` and the controls read: the first non-ablation."""
    return next((name for name in prompts if name not in ABLATION_PROMPTS), "full")


def get_variant(name: str, main_prompt: str = "full") -> Variant:
    """Return the inputs of variant `name`. One that is named after a prompt reads that prompt's analyses."""
    if match := re.fullmatch(_FIRST_K_PATTERN, name):
        return Variant(main_prompt, "analyses", int(match[1]))
    if name not in VARIANTS:
        return Variant(name, "analyses")
    return VARIANTS[name]._replace(prompt=main_prompt) if VARIANTS[name].prompt == "full" else VARIANTS[name]


def reads_prompt_embedding(name: str) -> bool:
    return name == "hybrid" or get_variant(name).text_source == "prompt"


class PromptUsage(NamedTuple):
    """What the trained variants read of one prompt, and therefore what is generated and embedded."""

    is_embedded: bool
    analysis_count: int


class VariantPlan(NamedTuple):
    """The parameters that determine which variants a run trains."""

    requested_variants: Sequence[str]
    encoders: Sequence[str]
    prompts: Sequence[str]
    sample_count: int

    @property
    def main_prompt(self) -> str:
        return get_main_prompt(self.prompts)

    @property
    def variants(self) -> list[str]:
        """The requested variants whose inputs exist. `no_text` is omitted if it would control nothing."""
        if not (self.encoders and self.prompts):
            return []
        names = [
            name
            for name in self.requested_variants
            if self.sample_count or get_variant(name).text_source != "analyses"
        ]
        return [] if names == ["no_text"] and len(self.requested_variants) > 1 else names

    def get_usage(self, prompt: str) -> PromptUsage:
        readers = [name for name in self.variants if get_variant(name, self.main_prompt).prompt == prompt]
        reads_analyses = any(get_variant(name).text_source == "analyses" for name in readers)
        return PromptUsage(any(map(reads_prompt_embedding, readers)), self.sample_count * reads_analyses)

    def find_conflicts(self) -> Iterator[str]:
        """Yield an error message for each requested variant that is unknown or lacks its inputs."""
        for name in self.requested_variants:
            prompt, _, analysis_count = get_variant(name, self.main_prompt)
            if not is_builtin_variant(name) and name not in (*PROMPTS, *self.prompts):
                yield f"fusion.variants: {_describe_unknown_variant(name)}, or an item of prompts"
            elif name in self.variants:
                if prompt and prompt not in self.prompts:
                    yield f"fusion.variants: {name} needs {prompt} in prompts"
                if (analysis_count or 0) > self.sample_count:
                    yield f"fusion.variants: {name} needs llm.samples of {analysis_count} or more"


def _describe_unknown_variant(name: str) -> str:
    return f"{name!r} is not allowed; choose from {', '.join(VARIANTS)}, k1, k2, ..."


def _check_builtin_variant(name: str) -> str:
    if not is_builtin_variant(name):
        raise ValueError(_describe_unknown_variant(name))
    return name


def _check_prompt_name(name: str) -> str:
    if not re.fullmatch(_PROMPT_NAME_PATTERN, name):
        raise ValueError(
            f"{name!r} is not allowed; choose from {', '.join(PROMPTS)}, or name a Jinja file in prompts/ "
            "without its directory, starting with a letter and using only letters, digits, _ and -"
        )
    if name not in PROMPTS and is_builtin_variant(name):
        raise ValueError(f"{name!r} is the name of a fusion variant; rename the template")
    return name


PromptName = Annotated[str, AfterValidator(_check_prompt_name)]
VariantOrPromptName = Annotated[str, BeforeValidator(lambda name: str(name).removeprefix("+"))]
VariantName = Annotated[VariantOrPromptName, AfterValidator(_check_builtin_variant)]
