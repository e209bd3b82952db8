"""The predictions of `llm_score` for every task and batch of stays, with one load of the language model."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np
import pandas as pd

from intellicare.features.cutoff import VisibleEvents
from intellicare.scoring.loaded_models import LoadedModels


def predict_llm_scores(
    models: LoadedModels,
    keys: Iterable[tuple[str, str]],
    batches: Iterable[tuple[pd.DataFrame, VisibleEvents]],
) -> Iterator[dict[str, np.ndarray]]:
    """Return each batch's probabilities [stays, classes], by task whose model in `keys` reads `llm_score`.

    If no (task, model) of `keys` does, `batches` is not read, and the iterator repeats an empty mapping.
    The session is closed on return, since vLLM would keep the GPU from the embedders.
    """
    task_models = {
        task: models.get_text_model(task, "llm_score")
        for task, name in keys
        if name == "llm_score" or (name == "stack" and "llm_score" in models.get_stack(task).members)
    }
    if not task_models:
        return repeat({})
    from intellicare.text_models.llm_score import compute_answer_features, open_scoring_session

    settings = models.verified_llm_config
    models.release_embedders()
    scores: list[dict[str, np.ndarray]] = []
    with open_scoring_session(settings, models.compute) as session:
        for visits, events in batches:
            scores.append({})
            for task, model in task_models.items():
                features = compute_answer_features(
                    session, visits, model.select_events(events), model.question, model.answers
                )
                scores[-1][task] = model.head.predict(features)
    return iter(scores)
