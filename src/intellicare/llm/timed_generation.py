"""Generation that records its duration beside the generation cache, so that later runs can report it.

Each run writes `generation-times/<cache key id>/<random id>.json`, so concurrent runs need no lock. A file
holds a duration, a sample count and one hash of all the run's prompts.
"""

import logging
import time
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from intellicare.compute_config import ComputeConfig
from intellicare.io.files import read_json, write_json
from intellicare.io.hashing import hash_to_bytes, hash_to_hex
from intellicare.llm.cache import CacheKey, GenerationCache
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import LlmSession
from intellicare.llm.interface import Backend, Result
from intellicare.llm.job import GenerationJob

FORMAT_VERSION = 1
_LOG = logging.getLogger(__name__)


class PromptSet(NamedTuple):
    digest: str
    distinct_count: int  # duplicate prompts share their samples


class GenerationTime(NamedTuple):
    seconds: float  # excluding the time to load the model
    is_scaled: bool  # whether it was scaled from the measured time of another set of samples


class _RunRecord(NamedTuple):
    prompts_digest: str
    sample_count: int
    seconds: float


def identify_prompts(prompts: Iterable[str]) -> PromptSet:
    digests = set(map(hash_to_bytes, prompts))
    return PromptSet(hash_to_hex(b"".join(sorted(digests)), 16), len(digests))


def _locate_records(store: Path, cache_key: CacheKey) -> Path:
    return store.parent / "generation-times" / cache_key.id


class _TimedCache(GenerationCache):
    """Updates this run's record after every write, so that an interruption loses no stored sample's time."""

    def __init__(self, file: Path, prompts_digest: str) -> None:
        super().__init__(file)
        self._record, self._file_name = _RunRecord(prompts_digest, 0, 0.0), f"{uuid.uuid4().hex}.json"
        self.start_timer()

    def start_timer(self) -> None:
        self._start_time = time.perf_counter()

    def put(self, cache_key: CacheKey, results: list[Result]) -> None:
        super().put(cache_key, results)
        now = time.perf_counter()
        self._record = self._record._replace(
            sample_count=self._record.sample_count + len(results),
            seconds=self._record.seconds + now - self._start_time,
        )
        self._start_time = now
        file = _locate_records(self.file, cache_key) / self._file_name
        write_json({"format": FORMAT_VERSION} | self._record._asdict(), file)


def _read_records(directory: Path) -> list[_RunRecord]:
    records = []
    for file in sorted(directory.glob("*.json")):
        try:
            values = read_json(file)
            if values.pop("format") == FORMAT_VERSION:
                records.append(_RunRecord(**values))
        except ValueError, KeyError, TypeError, AttributeError:
            _LOG.warning(f"{file} is damaged, so its generation time is ignored; delete it")
    return records


class TimedSession(LlmSession):
    """A session that records the time that it spends on the prompts that `prompt_set` identifies."""

    cache: _TimedCache

    def __init__(self, settings: LlmConfig, compute: ComputeConfig, prompt_set: PromptSet) -> None:
        super().__init__(settings, compute)
        self.cache, self._prompt_set = _TimedCache(compute.store, prompt_set.digest), prompt_set

    def load_backend(self, prompt_token_count: int) -> Backend:
        backend = super().load_backend(prompt_token_count)
        self.cache.start_timer()
        return backend

    def read_generation_time(self) -> GenerationTime | None:
        """Return the time of all samples, over this run and earlier ones, or None if no run recorded any."""
        all_records = _read_records(_locate_records(self.compute.store, GenerationJob(self).cache_key))
        own_records = [record for record in all_records if record.prompts_digest == self._prompt_set.digest]
        # Runs on other prompts, such as other folds, may have stored every sample.
        if not (records := own_records or all_records):
            return None
        sample_count = self._prompt_set.distinct_count * self.settings.samples
        timed_count = sum(record.sample_count for record in records)
        seconds = sum(record.seconds for record in records) * sample_count / timed_count
        return GenerationTime(round(seconds, 1), not own_records or timed_count != sample_count)
