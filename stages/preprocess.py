"""Convert the raw files to labelled, grouped and split visits, and the events that each may see."""

import common

from intellicare import tables
from intellicare.config_base import PartialSection, StageConfig
from intellicare.ehr.attributes import list_descriptive_columns, normalize_name, select_attributes
from intellicare.ehr.config import DataConfig, SplitConfig, TaskDefinitions
from intellicare.ehr.filter_syntax import parse_filter
from intellicare.ehr.prepare import prepare_samples, read_source
from intellicare.io.files import write_json
from intellicare.io.parquet import write_parquet
from intellicare.privacy import mask_count
from intellicare.terminology.code_maps import CodeMaps

DROP_REASONS = {
    "unknown_id": "their ids match no stay",
    "other_patient": "their visit_id belongs to another patient",
    "no_time": "they have no time that can be compared with the prediction time",
    "no_code": "they have no code",
    "ambiguous_number": "a comma in their value may separate thousands or decimals",
    "outcome": "they record a death, a discharge disposition or another outcome",
}


class AttributeNames(PartialSection):
    subgroups: list[str]
    comparators: list[str]


class Config(StageConfig):
    data: DataConfig
    split: SplitConfig
    task_definitions: TaskDefinitions
    evaluation: AttributeNames


def main(params: Config) -> None:
    data, code_maps = params.data, CodeMaps.load(params.data.code_maps)
    stays, events = read_source(data)
    attributes = stays.select(["visit_id", *list_descriptive_columns(stays.column_names)])
    pending_stays = [stays]  # popped in the call, so that `prepare_samples` can free the code lists
    del stays
    visits, groups, counts = prepare_samples(
        pending_stays.pop(),
        data,
        params.split,
        code_maps,
        task_definitions=params.task_definitions,
        events=events,
        events_directory=common.ARTIFACTS / "events",
    )
    names = {f"evaluation.{key}": names for key, names in params.evaluation.model_dump().items()}
    write_parquet(select_attributes(attributes, visits, names), common.ARTIFACTS / "attributes.parquet")
    tables.write_table(visits, tables.VISITS, common.VISITS)
    tables.write_table(groups, tables.GROUPS, common.ARTIFACTS / "groups.parquet")
    used_columns = [
        *params.evaluation.subgroups,
        *params.evaluation.comparators,
        counts["split"]["column"] or "",
        *(parse_filter(data.filter).list_columns() if data.filter else ()),
    ]
    used_names = set(map(normalize_name, used_columns))
    counts["unused_columns"] = [
        header for header in counts["unused_columns"] if normalize_name(header) not in used_names
    ]
    write_json(counts, common.ARTIFACTS / "counts.json")
    if counts["unused_columns"]:
        print(f"Unused columns: {', '.join(map(repr, counts['unused_columns']))}")
    for reason, count in counts["timed_events"]["dropped"].items():
        print(f"{mask_count(count)} events are not used: {DROP_REASONS[reason]}.")
    if counts["timed_events"]["read"] and not counts["timed_events"]["stored"]:
        print("No event is a model input; check data.prediction_time and the times of the events.")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
