"""Build GraphCare's knowledge graph.

DVC has no conditional stages, so every other encoder gets a constant file, which keeps its training
independent of the language model.
"""

from pathlib import Path

import common

from intellicare.compute_config import ComputeConfig
from intellicare.config_base import StageConfig
from intellicare.io.files import write_json
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig
from intellicare.models.graph_config import GraphConfig


class Config(StageConfig):
    graph: GraphConfig
    llm: LlmConfig
    embed: EmbedConfig
    compute: ComputeConfig


def write_graph(params: Config, output_directory: Path) -> None:
    from intellicare import tables
    from intellicare.llm.embed import Embedder
    from intellicare.models.graph_building import build_graph, select_training_groups
    from intellicare.models.triples import generate_triples, read_triples

    visits = tables.read_table(common.VISITS, ["split", *tables.GROUP_COLUMNS])
    groups = select_training_groups(visits, tables.read_table(common.ARTIFACTS / "groups.parquet"))
    if params.graph.triples:
        triples = read_triples(params.graph.triples, groups)
    else:
        triples = generate_triples(groups, params.graph.triples_per_code, params.llm, params.compute)
    embedder = Embedder(params.embed, params.compute)
    graph = build_graph(groups, triples, embedder.encode, params.graph.merge_distance)
    graph.save(output_directory)
    print(
        f"{len(graph.triples):,} triples about {len(graph.triples[:, 0].unique()):,} of {len(groups):,} code "
        f"groups, with {len(graph.entities):,} entities and {len(graph.relations):,} relations"
    )


def main(params: Config, encoder: str) -> None:
    output_directory = common.ARTIFACTS / "graphs" / encoder
    if encoder == "graphcare":
        write_graph(params, output_directory)
    else:
        write_json(None, output_directory / "graph.json")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
