"""Fit `text` or `llm_score` for every task, in one process so that the pretrained model is loaded once."""

import common
import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import StageConfig
from intellicare.io.files import read_json
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig
from intellicare.text_models.config import TextModelsConfig
from intellicare.text_models.model import TextModel
from intellicare.text_models.task_inputs import iterate_task_inputs


class Config(StageConfig):
    tasks: list[str]
    text_models: TextModelsConfig
    llm: LlmConfig
    embed: EmbedConfig
    compute: ComputeConfig


def save_task(
    name: str, task: str, visits: pd.DataFrame, model: TextModel, probabilities: np.ndarray
) -> None:
    directory, is_predicted = common.ARTIFACTS / "text_models" / name / task, ~np.isnan(probabilities[:, 0])
    model.save(directory / "model")
    predictions = tables.build_predictions(
        visits["visit_id"][is_predicted], probabilities[is_predicted], task, name
    )
    tables.write_table(predictions, tables.PREDICTIONS, directory / "predictions.parquet")


def train_text(params: Config) -> None:
    from intellicare.text_models.text import RecordEmbedder, fit_text

    embedder, config = RecordEmbedder(params.embed, params.compute), params.text_models["text"]
    for task, visits, events in iterate_task_inputs(common.ARTIFACTS, params.tasks):
        save_task("text", task, visits, *fit_text(embedder, visits, events, task, config))


def train_llm_score(params: Config) -> None:
    from intellicare.text_models.llm_score import build_question, fit_llm_score, open_scoring_session

    counts, questions = read_json(common.ARTIFACTS / "counts.json"), params.text_models["llm_score"].questions
    with open_scoring_session(params.llm, params.compute) as session:
        for task, visits, events in iterate_task_inputs(common.ARTIFACTS, params.tasks):
            question, answers = build_question(
                task, counts["tasks"][task]["description"], counts["prediction_time"], questions.get(task)
            )
            save_task(
                "llm_score", task, visits, *fit_llm_score(session, visits, events, task, question, answers)
            )


def main(params: Config, name: str) -> None:
    {"text": train_text, "llm_score": train_llm_score}[name](params)


if __name__ == "__main__":
    common.run_stage(main, Config.load)
