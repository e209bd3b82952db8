"""Batching of model requests with bounded memory."""

from collections.abc import Callable, Iterable, Iterator


def batch_by_weight[T](items: Iterable[T], weight: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Yield batches whose total `weight` first reaches `size`. The last batch may be lighter or empty."""
    batch, total = list[T](), 0
    for item in items:
        batch.append(item)
        if (total := total + weight(item)) >= size:
            yield batch
            batch, total = [], 0
    yield batch
