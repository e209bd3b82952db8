"""Reading and tagging in worker processes or on Ray, with every result stored in the checkpoint.

On a CPU, a result depends only on its own file, request or text, so the number of workers cannot change it.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm.cluster import ReplicaPool
from intellicare.records.extraction.checkpoint import Checkpoint
from intellicare.records.extraction.tagger.decoding import TaggedMention
from intellicare.records.extraction.tagger.loading import load_tagger
from intellicare.records.extraction.tagger.predictor import Tagger
from intellicare.records.extraction.worker_pool import WorkerPool
from intellicare.records.inference import model_metadata
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.readers import directory
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.source import Page, ParsedFile, ParseError
from intellicare.records.tasks import TaskRequest

# Characters in one batch, which is the most work that a killed worker loses.
CORE_BATCH_CHARACTERS, NODE_BATCH_CHARACTERS = 5_000, 100_000

type ReadResult = tuple[ParsedFile, list[Page]] | str  # a string is the reason why the file is unreadable


def _read_file(settings: DocumentsConfig, path: Path) -> ReadResult:
    try:
        source = directory.read_document(path, settings)
        return source, list(source.pages)
    except ParseError as error:
        return str(error)


def read_serially(settings: DocumentsConfig, paths: Sequence[Path]) -> Iterator[ReadResult]:
    return (_read_file(settings, path) for path in paths)


def _read_paged_file(settings: DocumentsConfig, path: Path) -> Any:
    result = _read_file(settings, path)
    return result if isinstance(result, str) else [result[0].format, result[0].warnings, result[1]]


def read_in_parallel(
    settings: DocumentsConfig, pool: WorkerPool, checkpoint: Checkpoint, paths: Sequence[Path]
) -> Iterator[ReadResult]:
    """Yield the result of each of `paths`. Only PDFs and images are slow enough to distribute and store."""
    versions = {}
    for path in paths:
        if path.suffix.lower() in (".pdf", *directory.IMAGE_SUFFIXES):
            with contextlib.suppress(OSError):  # `_read_file` reports it
                stat = path.stat()
                versions[path] = str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def produce_results(items: list[tuple[str, int, int, int]]) -> Iterator[list[tuple[int, Any]]]:
        read, files = functools.partial(_read_paged_file, settings), [Path(item[0]) for item in items]
        pairs = (
            pool.map_batches(read, files) if pool.is_worth_using(len(files)) else enumerate(map(read, files))
        )
        return ([pair] for pair in pairs)

    results = checkpoint.iterate_results(settings.ocr_language, list(versions.values()), produce_results)
    for path in paths:
        if path not in versions:
            yield _read_file(settings, path)
        elif isinstance(result := next(results), str):
            yield result
        else:
            file_format, warnings, pages = result
            yield ParsedFile(file_format, iter(()), warnings=warnings), [Page(*page) for page in pages]


def _load_worker_tagger(model: Path, identity: str | None, compute: ComputeConfig, **options: Any) -> Tagger:
    tagger = load_tagger(model, compute, **options)
    if tagger is None or model_metadata.hash_metadata(model) != identity:
        raise InputError(f"a worker has no model or another model in {model}; copy the model to that path")
    return tagger


_process_taggers: dict[Path, Tagger] = {}  # in a worker process


def _call_in_process(
    model: Path, load: Callable[..., Tagger], function: Callable[[Tagger, Any], Any], batch: Any
) -> Any:
    if model not in _process_taggers:
        _process_taggers[model] = load(thread_count=1)
    return function(_process_taggers[model], batch)


def _find_mentions(tagger: Tagger, texts: list[str], kinds: Sequence[str]) -> list[list[TaggedMention]]:
    return [tagged_text.find_mentions(kinds) for tagged_text in tagger.tag_texts(texts)]


class ParallelTagger:
    """Runs the tagger of the directory `model`. `tagger` is the copy that this process has loaded."""

    def __init__(
        self, tagger: Tagger, model: Path, compute: ComputeConfig, pool: WorkerPool, checkpoint: Checkpoint
    ) -> None:
        self.synonyms, self._tagger, self._model = tagger.synonyms, tagger, model.resolve()
        self._pool, self._checkpoint, self._uses_gpu = pool, checkpoint, compute.device == "cuda"
        # With `auto`, the tagger runs on the CPU, so its replicas must reserve no GPU.
        self._compute = compute.model_copy(update={"device": "cuda" if self._uses_gpu else "cpu"})
        self._identity = model_metadata.hash_metadata(model)
        self._load = functools.partial(_load_worker_tagger, self._model, self._identity, self._compute)

    @functools.cached_property
    def _replicas(self) -> ReplicaPool:
        return ReplicaPool(self._compute, self._load)

    def _map_batches(self, function: Callable[[Tagger, Any], Any], batches: list[Any]) -> Iterator[Any]:
        if self._compute.ray_address:
            return self._replicas.map(function, batches)
        if not self._uses_gpu and self._pool.is_worth_using(len(batches)):
            call = functools.partial(_call_in_process, self._model, self._load, function)
            return self._pool.map_batches(call, batches)
        return enumerate(function(self._tagger, batch) for batch in batches)

    def _iterate_results[T](
        self,
        function: Callable[[Tagger, list[T]], Any],
        context: Any,
        items: Sequence[T],
        count_characters: Callable[[T], int],
    ) -> Iterator[Any]:
        size = NODE_BATCH_CHARACTERS if self._uses_gpu or self._compute.ray_address else CORE_BATCH_CHARACTERS

        def produce_results(missing: list[T]) -> Iterator[list[tuple[int, Any]]]:
            weighted_batches = batch_by_weight(
                range(len(missing)), lambda i: count_characters(missing[i]), size
            )
            batch_indices = list(filter(None, weighted_batches))
            batches = [[missing[index] for index in indices] for indices in batch_indices]
            for batch_index, results in self._map_batches(function, batches):
                yield list(zip(batch_indices[batch_index], results, strict=True))

        return self._checkpoint.iterate_results(
            [self._identity, self._uses_gpu, context], items, produce_results
        )

    def run_tasks(self, requests: list[TaskRequest]) -> list[TaskResponse]:
        results = self._iterate_results(
            Tagger.run_tasks, None, requests, lambda request: sum(map(len, request.fields.values()))
        )
        return [TaskResponse(*fields) for fields in results]

    def find_mentions(self, texts: Sequence[str], kinds: Sequence[str]) -> Iterator[list[TaggedMention]]:
        """Yield the mentions of each of `texts`, while the workers tag the following ones."""
        for mentions in self._iterate_results(
            functools.partial(_find_mentions, kinds=kinds), kinds, texts, len
        ):
            yield [TaggedMention(*fields) for fields in mentions]
