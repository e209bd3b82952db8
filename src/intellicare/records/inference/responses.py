"""The response to a task request, from a generative model or from the tagger."""

from typing import Any, NamedTuple


class TaskResponse(NamedTuple):
    value: Any  # conforms to the task's schema unless truncated; None if no part can be parsed
    log_probability: float
    items: list[float]  # for a list, each item's own log-probability
    samples: list[Any]  # sampled values; empty if the greedy response is confident
    cut_short: bool

    def compute_agreement(self, item: Any) -> float:
        """Return the fraction of the sampled values that contain `item`; 1.0 if there are none."""
        return (
            sum(item in (sample or ()) for sample in self.samples) / len(self.samples)
            if self.samples
            else 1.0
        )
