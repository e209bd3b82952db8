"""Local worker processes, which start at the first large job and exit with their parent."""

import concurrent.futures
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from intellicare.errors import InputError

MAX_WORKER_COUNT = 16  # the parent process, which links and writes the rows, cannot keep more workers busy
MIN_BATCH_COUNT = 8  # fewer batches finish in the parent's threads in about the time that workers start
_QUEUED_BATCHES_PER_WORKER = 8  # keeps the workers busy while the parent processes results


def _initialize_worker() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    threading.Thread(target=exit_with_parent, daemon=True).start()


class WorkerPool:
    def __init__(self) -> None:
        self.worker_count = min(os.process_cpu_count() or 1, MAX_WORKER_COUNT)
        self._executor: ProcessPoolExecutor | None = None

    def is_worth_using(self, batch_count: int) -> bool:
        return self.worker_count > 1 and batch_count >= MIN_BATCH_COUNT

    def map_batches[B, R](self, function: Callable[[B], R], batches: Sequence[B]) -> Iterator[tuple[int, R]]:
        """Yield (batch index, function(batch)) in completion order. `function` must be picklable."""
        # Forking is unsafe after DuckDB and ONNX Runtime have started threads.
        self._executor = executor = self._executor or ProcessPoolExecutor(
            self.worker_count, multiprocessing.get_context("spawn"), _initialize_worker
        )
        pending, running = enumerate(batches), dict[concurrent.futures.Future[R], int]()
        try:
            while True:
                free_count = self.worker_count * _QUEUED_BATCHES_PER_WORKER - len(running)
                for index, batch in itertools.islice(pending, free_count):
                    running[executor.submit(function, batch)] = index
                if not running:
                    return
                completed, _ = concurrent.futures.wait(running, return_when="FIRST_COMPLETED")
                for future in completed:
                    yield running.pop(future), future.result()
        except BrokenProcessPool:
            raise InputError(
                "a worker process was killed, possibly for lack of memory; run the command again to "
                "continue, with fewer workers if necessary (PYTHON_CPU_COUNT=1)"
            ) from None

    def __enter__(self) -> WorkerPool:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._executor and error_type:
            self._executor.terminate_workers()
        elif self._executor:
            self._executor.shutdown()
