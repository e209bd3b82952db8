"""Embed every distinct code title, if the `titles` baseline runs."""

import common

from intellicare import tables
from intellicare.baselines.titles import embed_titles
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import PartialSection, StageConfig
from intellicare.features.multi_hot import count_items
from intellicare.llm.embed_config import EmbedConfig
from intellicare.shutdown import skip_teardown


class BaselineNames(PartialSection):
    models: list[str]


class Config(StageConfig):
    baselines: BaselineNames
    embed: EmbedConfig
    compute: ComputeConfig


def main(params: Config) -> None:
    visits = tables.read_table(common.VISITS, list(tables.TITLE_COLUMNS))
    titles = tables.TITLES.empty_table().to_pandas()
    if "titles" in params.baselines.models and count_items(visits, tables.TITLE_COLUMNS).any():
        from intellicare.llm.embed import Embedder  # imports PyTorch

        # Titles are cheap to embed, and float32 keeps scores reproducible when another device re-embeds them.
        embedder = Embedder(params.embed.model_copy(update={"dtype": "float32"}), params.compute)
        titles = embed_titles(visits, embedder)
    tables.write_table(titles, tables.TITLES, common.ARTIFACTS / "titles.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
