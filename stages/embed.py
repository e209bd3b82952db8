"""Embed the texts of one prompt that a fusion variant reads. An interrupted run resumes."""

import common
import numpy as np
import pyarrow.parquet as pq

from intellicare.compute_config import ComputeConfig
from intellicare.io.serialization import write_arrays
from intellicare.llm import hub
from intellicare.llm.embed_config import EmbedConfig
from intellicare.prompts.embedding_job import EmbeddingJob
from intellicare.prompts.usage_config import UsageConfig
from intellicare.shutdown import skip_teardown

BATCH_SIZE = 4096
CLUSTER_BATCH_SIZE = 65_536  # the workers load the model again for each batch


class Config(UsageConfig):
    embed: EmbedConfig
    compute: ComputeConfig


def main(params: Config, prompt: str) -> None:
    prompts_file = common.ARTIFACTS / "prompts" / f"{prompt}.parquet"
    output_file = common.ARTIFACTS / "embeddings" / f"{prompt}.safetensors"
    usage = params.variant_plan.get_usage(prompt)
    if not any(usage):
        stay_count = pq.read_metadata(prompts_file).num_rows
        shapes = {"prompt": (stay_count, 0), "analyses": (stay_count, 0, 0), "perplexity": (stay_count, 0)}
        write_arrays({name: np.empty(shape, np.float16) for name, shape in shapes.items()}, output_file)
        return

    from intellicare.llm.embed import Embedder

    EmbeddingJob(
        prompts_file,
        common.ARTIFACTS / "analyses" / f"{prompt}.parquet",
        usage.is_embedded,
        Embedder(params.embed, params.compute).encode,
        hub.pin_revision("embed.model", params.embed).model_dump_json(),
        CLUSTER_BATCH_SIZE if params.compute.ray_address else BATCH_SIZE,
    ).run(params.compute.store.parent / "embedding-checkpoints", output_file)


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
