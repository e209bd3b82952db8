"""Writing of a trained tagger: float32 weights for further training, and an int8 ONNX graph for CPUs."""

import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from safetensors.torch import save_file

from intellicare.io.files import create_missing_directories, write_json
from intellicare.io.temporary import create_temporary_directory, redirect_temporary_files
from intellicare.records.extraction.tagger import storage
from intellicare.records.extraction.tagger.network import TaggerNetwork
from intellicare.records.extraction.tagger.tokens import WordTokenizer
from intellicare.records.inference import model_metadata


def _export_int8_graph(network: TaggerNetwork, tokenizer: WordTokenizer, file: Path) -> None:
    text = tokenizer.tokenize_text("No fever or cough.")
    # The rows differ in length, so that the trace includes the attention mask.
    batch = tokenizer.build_batch([(text, 0, 2), (text, 0, 4)])
    with create_temporary_directory(file.parent) as directory, redirect_temporary_files(directory):
        with warnings.catch_warnings(action="ignore"):  # the tracer warns of every branch on a shape
            torch.onnx.export(
                network,
                tuple(map(torch.from_numpy, batch.values())),
                directory / "float32.onnx",
                input_names=list(batch),
                output_names=["vectors"],
                dynamic_axes={name: {0: "windows", 1: "tokens"} for name in (*batch, "vectors")},
                dynamo=False,
            )
        graph = onnx.load(directory / "float32.onnx")
        onnx.helper.set_model_props(graph, {"onnx.quant.pre_process": "onnxruntime.quant"})
        quantize_dynamic(
            graph,
            file,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on processors without VNNI
            nodes_to_exclude=[node.name for node in graph.graph.node if node.name.startswith("/head/")],
        )


def save_tagger(
    network: TaggerNetwork,
    tokenizer: WordTokenizer,
    synonyms: dict[str, dict[str, str]],
    metadata: dict[str, Any],
    directory: Path,
) -> None:
    """Write the tagger to `directory`. `metadata` describes its training."""
    create_missing_directories(directory)
    network.cpu().encoder.config.save_pretrained(directory)
    save_file(network.state_dict(), directory / storage.WEIGHTS_FILE)
    storage.save_tokenizer(tokenizer, directory)
    write_json(synonyms, directory / storage.SYNONYMS_FILE)
    _export_int8_graph(network, tokenizer, directory / storage.ONNX_FILE)
    model_metadata.write_tagger_metadata(metadata, directory)
