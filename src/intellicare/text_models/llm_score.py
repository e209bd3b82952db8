"""The model `llm_score`: the language model's probabilities of a question's answers, calibrated."""

import logging

import numpy as np
import pandas as pd

from intellicare.compute_config import ComputeConfig
from intellicare.features.cutoff import VisibleEvents
from intellicare.llm.answer_scores import score_answers
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import LlmSession
from intellicare.prompts.build import build_question_prompts
from intellicare.text_models.head import fit_head
from intellicare.text_models.model import TextModel

_LOG = logging.getLogger(__name__)
_MIN_ANSWER_PROBABILITY = 0.1
# Letters, since a SentencePiece tokenizer encodes a digit as two tokens.
_LOS_OPTIONS = {"A": "under 2 days", "B": "2 or 3 days", "C": "4 to 7 days", "D": "8 days or more"}


def build_question(
    task: str, description: str, prediction_time: str | float, custom_question: str | None = None
) -> tuple[str, list[str]]:
    """Return the text that follows the record, and its answers. `description` names the task's outcome."""
    if task == "los":
        question, answers = "How long is this hospital stay in total?", list(_LOS_OPTIONS)
        instructions = [*map(". ".join, _LOS_OPTIONS.items()), "Answer with one letter."]
    else:
        question, answers = f"Does this patient have the following outcome: {description}?", ["Yes", "No"]
        instructions = ["Answer with one word, Yes or No."]
    timing = (
        []
        if isinstance(prediction_time, str)
        else [f"This record is from {prediction_time:g} hours after admission."]
    )
    return "\n".join([*timing, custom_question or question, *instructions]), answers


def open_scoring_session(settings: LlmConfig, compute: ComputeConfig) -> LlmSession:
    """Return a session that reserves one token of the context for the reply, whatever `llm.max_tokens` is."""
    return LlmSession(settings.model_copy(update={"max_tokens": 1, "samples": 1}), compute)


def compute_answer_features(
    session: LlmSession, visits: pd.DataFrame, events: VisibleEvents, question: str, answers: list[str]
) -> np.ndarray:
    """Return the log-probabilities [stays, answers], centred so that only their ratios matter."""
    prompts = build_question_prompts(visits, events, question, session.prompt_tokenizer)
    scores = score_answers(session, prompts, answers)
    if (answer_probability := np.exp(scores).sum(axis=1).mean()) < _MIN_ANSWER_PROBABILITY:
        _LOG.warning(
            f"llm_score: the answers {', '.join(answers)} have a mean probability of "
            f"{answer_probability:.1%} as the first token, so llm.model does not follow the instruction. "
            "Use an instruction-tuned model that replies without reasoning."
        )
    return scores - scores.mean(axis=1, keepdims=True)


def fit_llm_score(
    session: LlmSession,
    visits: pd.DataFrame,
    events: VisibleEvents,
    task: str,
    question: str,
    answers: list[str],
) -> tuple[TextModel, np.ndarray]:
    """Return the model and the probabilities of `fit_head`, for `visits` that all have a label."""
    features = compute_answer_features(session, visits, events, question, answers)
    head, probabilities = fit_head(features, visits, task)
    return TextModel(head, not events.is_empty, question, answers), probabilities
