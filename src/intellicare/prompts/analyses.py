"""The table of analyses for a table of prompts."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.io.files import write_atomically
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import LlmSession, generate
from intellicare.llm.interface import Sample

BATCH_SAMPLE_COUNT = 32_768  # the number of analyses that `write_analyses` holds in memory


def _build_table(visit_ids: Iterable[str], responses: list[list[Sample]]) -> pa.Table:
    rows = [
        (visit_id, index, sample.text, sample.perplexity, sample.tokens, sample.cut_short)
        for visit_id, samples in zip(visit_ids, responses, strict=True)
        for index, sample in enumerate(samples)
    ]
    return tables.cast_to_schema(pd.DataFrame(rows, columns=tables.ANALYSES.names), tables.ANALYSES)


def generate_analyses(prompts: pd.DataFrame, settings: LlmConfig, compute: ComputeConfig) -> pd.DataFrame:
    """Return the ANALYSES rows, ordered by prompt and then by sample."""
    responses = generate(prompts["prompt"].tolist(), settings, compute)
    return _build_table(prompts["visit_id"], responses).to_pandas()


def write_analyses(prompts_file: Path, session: LlmSession, file: Path) -> None:
    """Write the analyses of `prompts_file` to `file` in batches. `llm.samples` must be positive."""
    prompts = pq.ParquetFile(prompts_file, pre_buffer=False)
    stay_count, batch_size = prompts.metadata.num_rows, max(1, BATCH_SAMPLE_COUNT // session.settings.samples)
    with (
        write_atomically(file) as temporary_path,
        pq.ParquetWriter(temporary_path, tables.ANALYSES) as writer,
        tqdm(total=stay_count, desc="All batches", unit="stay", disable=stay_count <= batch_size) as progress,
    ):
        for batch in prompts.iter_batches(batch_size, columns=["visit_id", "prompt"]):
            responses = session.generate(batch["prompt"].to_pylist(), None)
            writer.write_table(_build_table(batch["visit_id"].to_pylist(), responses))
            progress.update(len(batch))
