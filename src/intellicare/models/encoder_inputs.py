"""The three input channels of an encoder: code groups, measurement series and static predictors."""

from typing import Any, NamedTuple, Self

import pandas as pd
import torch
from torch import Tensor

from intellicare import tables
from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.sequences import CodeSequences, SequenceBatch, Vocabulary
from intellicare.features.series import BinnedSeries, SeriesBatch, SeriesSpec
from intellicare.features.static_predictors import PredictorBatch, PredictorSpec, list_varying_columns
from intellicare.models.encoder_config import Encoder


class ChannelSpecs(NamedTuple):
    """The fitted preprocessing of the channels besides the codes; None for one that the data lacks."""

    series: SeriesSpec | None = None
    predictors: PredictorSpec | None = None

    @classmethod
    def fit(cls, training_visits: pd.DataFrame, events: VisibleEvents | None, settings: Encoder) -> Self:
        """Fit both channels. Age and sex are included only beside a series or another predictor."""
        series = None
        if events is not None:
            visit_ids = training_visits["visit_id"]
            series = SeriesSpec.fit(visit_ids, events, settings.series_codes, settings.series_bins)
        names = list_varying_columns(training_visits, tables.list_feature_columns(list(training_visits)))
        if not (settings.predictors and (names or series)):
            return cls(series)
        names += list_varying_columns(training_visits, ["age", "sex"])
        return cls(series, PredictorSpec.fit(training_visits[names]) if names else None)

    def to_json(self) -> dict[str, Any]:
        return {name: spec.to_json() for name, spec in self._asdict().items() if spec}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(
            SeriesSpec.from_json(values["series"]) if "series" in values else None,
            PredictorSpec.from_json(values["predictors"]) if "predictors" in values else None,
        )


class EncoderBatch(NamedTuple):
    codes: SequenceBatch
    series: SeriesBatch | None = None
    predictors: PredictorBatch | None = None


class EncoderInputs:
    """The preprocessed inputs of `visits`, from which batches are built by row index."""

    def __init__(
        self,
        visits: pd.DataFrame,
        events: VisibleEvents | None,
        vocabulary: Vocabulary,
        history: int,
        channels: ChannelSpecs,
    ) -> None:
        self.codes = CodeSequences(visits, vocabulary, history)
        self.predictors = channels.predictors.transform(visits) if channels.predictors else None
        self.series = None
        if channels.series:
            if events is None:
                raise InputError("the encoder was trained on measurements, so scoring requires the events")
            self.series = BinnedSeries(visits["visit_id"], events, channels.series)

    def get_batch(self, rows: Tensor, device: torch.device) -> EncoderBatch:
        return EncoderBatch(
            self.codes.get_batch(rows, device),
            self.series.get_batch(rows, device) if self.series else None,
            self.predictors.take(rows, device) if self.predictors else None,
        )
