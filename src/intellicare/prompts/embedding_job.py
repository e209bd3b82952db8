"""Streamed, resumable embedding of a study's prompts and analyses into one safetensors file."""

import contextlib
import json
import math
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from intellicare.io.files import create_missing_directories, read_json, write_atomically, write_json
from intellicare.io.hashing import hash_file, hash_to_hex

_VECTOR_TYPE = np.dtype("<f2")
_READ_BUFFER_BYTES = 2**20  # without a buffer, Arrow reads an entire column chunk


def _iterate_column(file: Path, column: str, batch_size: int) -> Iterator[pa.Array]:
    with pq.ParquetFile(file, pre_buffer=False, buffer_size=_READ_BUFFER_BYTES) as reader:
        for batch in reader.iter_batches(batch_size, columns=[column]):
            yield batch[column]


@dataclass(frozen=True)
class EmbeddingJob:
    """Writes the tensors of `AnalysisEmbeddings`. `analyses_file` has K rows per prompt; K may be 0."""

    prompts_file: Path
    analyses_file: Path
    embeds_prompts: bool
    embed: Callable[[list[str]], np.ndarray]
    embedder_key: str  # identifies the model and the settings of `embed`
    batch_size: int  # the number of texts in memory, and between two checkpoints

    def run(self, checkpoint_directory: Path, file: Path) -> None:
        """Write `file`, resuming the checkpoint of an interrupted job with the same inputs."""
        inputs = [hash_file(self.prompts_file), hash_file(self.analyses_file), self.embeds_prompts]
        key = hash_to_hex(json.dumps([*inputs, self.embedder_key, self.batch_size]), 32)
        create_missing_directories(checkpoint_directory)
        with filelock.FileLock(checkpoint_directory / f"{key}.lock", mode=0o600):
            create_missing_directories(checkpoint_directory / key)
            partial_file = self._complete_checkpoint(checkpoint_directory / key)
            with write_atomically(file) as temporary_path:
                shutil.move(partial_file, temporary_path)
        _remove_unlocked_checkpoints(checkpoint_directory)

    def _complete_checkpoint(self, directory: Path) -> Path:
        partial_file, progress_file = directory / "embeddings.safetensors", directory / "progress.json"
        stay_count, analysis_count = (
            pq.read_metadata(file).num_rows for file in (self.prompts_file, self.analyses_file)
        )
        is_resumed = partial_file.exists() and progress_file.exists()
        completed_count, size = read_json(progress_file) if is_resumed else (0, 0)
        text_count = stay_count * self.embeds_prompts + analysis_count
        with (
            partial_file.open("ab") as stream,
            tqdm(
                total=text_count, initial=completed_count, desc="All batches", unit="text", delay=10
            ) as progress,
        ):
            stream.truncate(size)
            stream.seek(size)
            if not is_resumed:
                dimension = self.embed([]).shape[1]
                stream.write(self._build_header(stay_count, analysis_count // max(1, stay_count), dimension))
                for perplexities in _iterate_column(self.analyses_file, "perplexity", self.batch_size):
                    stream.write(perplexities.to_numpy().astype("<f4").tobytes())
            end = 0
            for texts in self._iterate_texts():
                if (end := end + len(texts)) > completed_count:
                    stream.write(self.embed(texts.to_pylist()).astype(_VECTOR_TYPE).tobytes())
                    stream.flush()
                    os.fsync(stream.fileno())
                    write_json([end, stream.tell()], progress_file)
                    progress.update(len(texts))
        return partial_file

    def _iterate_texts(self) -> Iterator[pa.Array]:
        if self.embeds_prompts:
            yield from _iterate_column(self.prompts_file, "prompt", self.batch_size)
        yield from _iterate_column(self.analyses_file, "text", self.batch_size)

    def _build_header(self, stay_count: int, sample_count: int, dimension: int) -> bytes:
        """Return the safetensors header. The library itself can write only tensors that are in memory."""
        tensors = {  # in file order: name -> dtype, item size, shape
            "perplexity": ("F32", 4, [stay_count, sample_count]),
            "prompt": ("F16", 2, [stay_count, dimension * self.embeds_prompts]),
            "analyses": ("F16", 2, [stay_count, sample_count, dimension]),
        }
        entries, offset = {}, 0
        for name, (dtype, item_size, shape) in tensors.items():
            end = offset + item_size * math.prod(shape)
            entries[name], offset = {"dtype": dtype, "shape": shape, "data_offsets": [offset, end]}, end
        header = json.dumps(entries).encode()
        header += b" " * (-len(header) % 8)
        return len(header).to_bytes(8, "little") + header


def _remove_unlocked_checkpoints(directory: Path) -> None:
    """Delete the checkpoints that no process is writing, since they are derived from patient data."""
    for checkpoint in directory.glob("*/"):
        lock = filelock.FileLock(checkpoint.with_suffix(".lock"), mode=0o600, blocking=False)
        with contextlib.suppress(filelock.Timeout, FileNotFoundError), lock:
            shutil.rmtree(checkpoint)
