"""Write one prompt for every stay."""

import sys
from pathlib import Path

import common
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.config_base import PartialSection, StageConfig
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.task_inputs import check_shared_input
from intellicare.io.files import write_atomically
from intellicare.llm.config import LlmConfig
from intellicare.llm.tokens import PromptTokenizer
from intellicare.privacy import mask_count
from intellicare.prompts.build import COLUMNS, build_prompts
from intellicare.prompts.template_file import load_template, reads_events
from intellicare.shutdown import skip_teardown

BATCH_SIZE = 8192  # stays


class EvaluationKeys(PartialSection):
    min_count: int


class Config(StageConfig):
    tasks: list[str]  # tracked by artifacts/sources/templates, if the prompt reads events
    llm: LlmConfig
    evaluation: EvaluationKeys


def main(params: Config, prompt: str) -> None:
    template = load_template(prompt, Path())
    if reads_events(prompt, template):
        check_shared_input(f"the prompt {prompt}", common.ARTIFACTS / "events", params.tasks)
    tokenizer = PromptTokenizer(params.llm)
    cohorts = tables.read_table(common.ARTIFACTS / "cohorts" / "lines.parquet")
    events = VisibleEvents.open(common.ARTIFACTS / "events")
    visits_file = pq.ParquetFile(common.VISITS, pre_buffer=False)
    columns = [*COLUMNS, *tables.list_feature_columns(visits_file.schema_arrow.names)]
    shortened_count = 0
    with (
        write_atomically(common.ARTIFACTS / "prompts" / f"{prompt}.parquet") as temporary_path,
        pq.ParquetWriter(temporary_path, tables.PROMPTS) as writer,
    ):
        for batch in visits_file.iter_batches(BATCH_SIZE, columns=columns):
            visits = batch.to_pandas()
            batch_cohorts = cohorts[cohorts["visit_id"].isin(visits["visit_id"])]
            prompts = build_prompts(visits, batch_cohorts, prompt, tokenizer, events, template)
            writer.write_table(tables.cast_to_schema(prompts, tables.PROMPTS))
            shortened_count += int(prompts["shortened"].sum())
    if shortened_count:
        masked_count = mask_count(shortened_count, params.evaluation.min_count)
        print(f"{masked_count} prompts were shortened to fit the model's context.")
    if prompt == "full" and (events.codes["kind"] == "measurement").any():
        print(
            "The `full` prompt omits the data's measurements; set `prompts: [longitudinal]` to include them."
        )


if __name__ == "__main__":
    # The tokenizer does not need PyTorch, but transformers spends seconds importing it if it is available.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    common.run_stage(main, Config.load)
    skip_teardown()
