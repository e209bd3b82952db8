"""Train one encoder for one task and seed, and encode every stay with it."""

import common

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import StageConfig
from intellicare.features.task_inputs import open_task_events
from intellicare.hardware import select_device
from intellicare.io.serialization import write_arrays
from intellicare.models.encoder import train_encoder
from intellicare.models.encoder_config import Encoder
from intellicare.models.graph import KnowledgeGraph
from intellicare.models.targets import Targets, read_visits
from intellicare.shutdown import skip_teardown


class Config(StageConfig):
    encoder: Encoder
    compute: ComputeConfig


def main(params: Config, encoder_name: str, task: str, seed: str) -> None:
    visits = read_visits(common.VISITS, include_groups=True)
    targets = Targets.from_visits(visits, task)
    graph = (
        KnowledgeGraph.load(common.ARTIFACTS / "graphs" / encoder_name)
        if encoder_name == "graphcare"
        else None
    )
    device = select_device(params.compute.device)

    events = open_task_events(common.ARTIFACTS / "events", task)
    encoder, curves = train_encoder(
        encoder_name, visits, targets, params.encoder, int(seed), device, graph, events
    )
    hidden_states, logits = encoder.encode(visits, events)
    visit_ids, probabilities = (
        visits["visit_id"].iloc[targets.held_out],
        logits[targets.held_out].double().softmax(1),
    )
    predictions = tables.build_predictions(visit_ids, probabilities.numpy(), task, encoder_name, int(seed))

    output_directory = common.ARTIFACTS / "encoders" / f"{encoder_name}-{task}-{seed}"
    encoder.save(output_directory / "model")
    write_arrays({"h": hidden_states, "logits": logits}, output_directory / "encoded.safetensors")
    tables.write_table(predictions, tables.PREDICTIONS, output_directory / "predictions.parquet")
    tables.write_table(curves, tables.CURVES, output_directory / "curves.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
