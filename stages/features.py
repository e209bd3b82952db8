"""Select the feature columns on the training stays, and compute them for every stay."""

import common
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.config_base import StageConfig
from intellicare.features.config import FeaturesConfig
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.matrix import write_features
from intellicare.features.model import FeatureModel


class Config(StageConfig):
    features: FeaturesConfig


def main(params: Config) -> None:
    predictors = tables.list_feature_columns(pq.read_schema(common.VISITS).names)
    visits = tables.read_table(common.VISITS, ["visit_id", "split", *predictors])
    events = VisibleEvents.open(common.ARTIFACTS / "events")
    model = FeatureModel.fit(visits, events, params.features)
    output_directory = common.ARTIFACTS / "features"
    model.save(output_directory / "model")
    write_features(model.transform(visits, events), visits["visit_id"], output_directory / "features.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
