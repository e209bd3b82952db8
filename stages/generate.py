"""Generate one prompt's analyses. Completed samples are cached, so an interrupted run resumes."""

from pathlib import Path

import common
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import StageConfig
from intellicare.io.files import write_json
from intellicare.llm.config import LlmConfig
from intellicare.llm.timed_generation import TimedSession, identify_prompts
from intellicare.prompts.analyses import write_analyses
from intellicare.prompts.usage_config import UsageConfig
from intellicare.shutdown import skip_teardown


class Config(StageConfig):
    llm: LlmConfig
    compute: ComputeConfig


def main(params: Config, prompt: str) -> None:
    output_file = common.ARTIFACTS / "analyses" / f"{prompt}.parquet"
    plan = UsageConfig.load(Path("params.yaml"), common.WORKSPACE).variant_plan
    generation_time = None
    if plan.get_usage(prompt).analysis_count:
        prompts_file = common.ARTIFACTS / "prompts" / f"{prompt}.parquet"
        batches = pq.ParquetFile(prompts_file, pre_buffer=False).iter_batches(columns=["prompt"])
        prompt_set = identify_prompts(text for batch in batches for text in batch["prompt"].to_pylist())
        with TimedSession(params.llm, params.compute, prompt_set) as session:
            write_analyses(prompts_file, session, output_file)
            generation_time = session.read_generation_time()
    else:
        tables.write_table(tables.ANALYSES.empty_table(), tables.ANALYSES, output_file)
    write_json(generation_time._asdict() if generation_time else None, output_file.with_suffix(".json"))


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
