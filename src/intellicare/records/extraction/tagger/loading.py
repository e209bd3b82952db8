"""Loading of the tagger that a model directory contains."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from safetensors import safe_open

from intellicare.compute_config import ComputeConfig
from intellicare.io.files import read_json
from intellicare.records.extraction.tagger.predictor import Batch, BatchRunner, Tagger
from intellicare.records.extraction.tagger.storage import (
    ONNX_FILE,
    SYNONYMS_FILE,
    WEIGHTS_FILE,
    load_tokenizer,
)
from intellicare.records.inference import model_metadata

GPU_BATCH_SIZE = 128


def _open_int8_network(file: Path, thread_count: int | None) -> BatchRunner:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # one window for each core scales better than splitting small products
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def run_batches(batches: list[Batch]) -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(thread_count or os.process_cpu_count()) as executor:
            yield from executor.map(lambda batch: session.run(None, batch)[0], batches)

    return run_batches


def _open_gpu_network(directory: Path) -> BatchRunner:
    from intellicare.hardware import select_device
    from intellicare.records.extraction.tagger.network import load_network

    network = load_network(directory).to(select_device("cuda"))
    return lambda batches: map(network.predict_batch, batches)


def load_tagger(model: str | Path, compute: ComputeConfig, thread_count: int | None = None) -> Tagger | None:
    """Return the tagger of the model directory `model`, or None if `model` is a generative extractor.

    On a CPU it runs `thread_count` threads, by default one for each core.
    """
    if model_metadata.read_tagger_metadata(model) is None:
        return None
    directory = Path(model) / model_metadata.TAGGER_DIRECTORY
    with safe_open(directory / WEIGHTS_FILE, "numpy") as weights:
        distance_bias = weights.get_tensor("distance_bias")
    # Activations are quantized by batch, so one window a batch keeps results independent of other documents.
    run_batches, batch_size = (
        (_open_gpu_network(directory), GPU_BATCH_SIZE)
        if compute.device == "cuda"
        else (_open_int8_network(directory / ONNX_FILE, thread_count), 1)
    )
    synonyms = read_json(directory / SYNONYMS_FILE)
    return Tagger(load_tokenizer(directory), run_batches, distance_bias, batch_size, synonyms)
