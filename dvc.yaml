# Everything under artifacts/ is patient-level, hence `push: false`. `persist` keeps the previous
# output of a stage that can fail on user input. scripts/stage_deps.py generates the code paths in `deps`.
stages:
  sources:
    cmd: python stages/sources.py
    always_changed: true
    deps:
      - src/intellicare/baselines/config.py
      - src/intellicare/cohorts/config.py
      - src/intellicare/compute_config.py
      - src/intellicare/config.py
      - src/intellicare/config_base.py
      - src/intellicare/demo_params.py
      - src/intellicare/ehr/config.py
      - src/intellicare/ehr/filter_syntax.py
      - src/intellicare/ehr/locate.py
      - src/intellicare/ehr/sources/meds/files.py
      - src/intellicare/errors.py
      - src/intellicare/evaluation/check_config.py
      - src/intellicare/evaluation/config.py
      - src/intellicare/features/config.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/fingerprint.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parts.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/models/config.py
      - src/intellicare/models/encoder_config.py
      - src/intellicare/models/fusion_config.py
      - src/intellicare/models/graph_config.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/template_file.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/encoders.py
      - src/intellicare/registry/sources.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/study_key.py
      - src/intellicare/terminology/code_map_files.py
      - src/intellicare/text_models/config.py
      - src/intellicare/text_models/dependencies.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/sources.py
      - stages/stale_artifacts.py
    outs:
      - artifacts/cross-validation.json: {push: false, persist: true}
      - artifacts/params: {push: false, persist: true}
      - artifacts/study-key.json: {push: false, persist: true}
      - artifacts/training-size-key.json: {push: false, persist: true}
      - artifacts/training-size.json: {push: false, persist: true}
      - artifacts/sources: {push: false, persist: true}

  preprocess:
    cmd: python stages/preprocess.py
    params: [data, split]
    deps:
      - artifacts/params/evaluation.comparators.json
      - artifacts/params/evaluation.subgroups.json
      - artifacts/params/task_definitions.json
      - artifacts/sources/data.json
      - src/intellicare/config_base.py
      - src/intellicare/ehr/attributes.py
      - src/intellicare/ehr/config.py
      - src/intellicare/ehr/events
      - src/intellicare/ehr/filter.py
      - src/intellicare/ehr/filter_syntax.py
      - src/intellicare/ehr/follow_up.py
      - src/intellicare/ehr/grouping.py
      - src/intellicare/ehr/history.py
      - src/intellicare/ehr/locate.py
      - src/intellicare/ehr/outcomes.py
      - src/intellicare/ehr/prediction_times.py
      - src/intellicare/ehr/prepare.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/ehr/selection.py
      - src/intellicare/ehr/sources/code_events.py
      - src/intellicare/ehr/sources/eicu
      - src/intellicare/ehr/sources/event_batches.py
      - src/intellicare/ehr/sources/fhir
      - src/intellicare/ehr/sources/meds/codes.py
      - src/intellicare/ehr/sources/meds/dataset.py
      - src/intellicare/ehr/sources/meds/events.py
      - src/intellicare/ehr/sources/meds/files.py
      - src/intellicare/ehr/sources/meds/labels.py
      - src/intellicare/ehr/sources/meds/reader.py
      - src/intellicare/ehr/sources/meds/static.py
      - src/intellicare/ehr/sources/mimic.py
      - src/intellicare/ehr/sources/mimic_events.py
      - src/intellicare/ehr/sources/omop
      - src/intellicare/ehr/sources/synthetic
      - src/intellicare/ehr/sources/table
      - src/intellicare/ehr/split.py
      - src/intellicare/ehr/study_split.py
      - src/intellicare/ehr/timeline.py
      - src/intellicare/errors.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/date_parser.py
      - src/intellicare/io/files.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/partial_date.py
      - src/intellicare/io/parts.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/sheet_reader.py
      - src/intellicare/io/sql_reader.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/lookup.py
      - src/intellicare/registry/sources.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/terminology/code_map_files.py
      - src/intellicare/terminology/code_maps.py
      - src/intellicare/terminology/death_codes.py
      - src/intellicare/terminology/icd.py
      - src/intellicare/terminology/omop_concepts.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/preprocess.py
    outs:
      - artifacts/visits.parquet: {push: false, persist: true}
      - artifacts/events: {push: false, persist: true}
      - artifacts/attributes.parquet: {push: false, persist: true}
      - artifacts/groups.parquet: {push: false, persist: true}
      - artifacts/counts.json: {push: false, persist: true}

  features:
    cmd: python stages/features.py
    deps:
      - artifacts/params/features.json
      - artifacts/events
      - artifacts/visits.parquet
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/features/aggregation.py
      - src/intellicare/features/config.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/event_columns.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/model.py
      - src/intellicare/features/predictor_columns.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/features.py
    outs:
      - artifacts/features: {push: false}

  cohorts:
    cmd: python stages/cohorts.py
    params: [cohorts]
    deps:
      - artifacts/features
      - artifacts/visits.parquet
      - src/intellicare/cohorts
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/multi_hot.py
      - src/intellicare/features/predictor_columns.py
      - src/intellicare/features/scaling.py
      - src/intellicare/features/summary_features.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/cohorts.py
      - stages/common.py
    outs:
      - artifacts/cohorts: {push: false}

  titles:
    cmd: python stages/titles.py
    params: [embed.model, embed.revision]
    deps:
      - artifacts/params/baselines.models.json
      - artifacts/params/embed.instruction.json
      - artifacts/sources/embed.json
      - artifacts/visits.parquet
      - src/intellicare/baselines/titles.py
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/features/multi_hot.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/cluster.py
      - src/intellicare/llm/embed.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/embedding_model.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/pooling.py
      - src/intellicare/llm/trie.py
      - src/intellicare/llm/weights.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/titles.py
    outs:
      - artifacts/titles.parquet: {push: false, persist: true}

  # Listed before generation, so that a task with unusable labels stops the run early.
  baselines:
    matrix:
      task: ${tasks}
    cmd: python stages/baselines.py ${item.task}
    deps:
      - artifacts/params/baselines.json
      - artifacts/cohorts
      - artifacts/events/manifest.json
      - artifacts/features
      - artifacts/groups.parquet
      - artifacts/titles.parquet
      - artifacts/visits.parquet
      - src/intellicare/baselines/attribution.py
      - src/intellicare/baselines/audit.py
      - src/intellicare/baselines/boosting.py
      - src/intellicare/baselines/config.py
      - src/intellicare/baselines/cross_validation.py
      - src/intellicare/baselines/end_of_life.py
      - src/intellicare/baselines/ensemble.py
      - src/intellicare/baselines/extractor.py
      - src/intellicare/baselines/fit.py
      - src/intellicare/baselines/inputs.py
      - src/intellicare/baselines/linear.py
      - src/intellicare/baselines/model.py
      - src/intellicare/baselines/ordinal_objective.py
      - src/intellicare/baselines/task.py
      - src/intellicare/baselines/titles.py
      - src/intellicare/baselines/trees.py
      - src/intellicare/cohorts/mixture.py
      - src/intellicare/cohorts/model.py
      - src/intellicare/cohorts/neighbours.py
      - src/intellicare/cohorts/projection.py
      - src/intellicare/cohorts/statistics.py
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/multi_hot.py
      - src/intellicare/features/predictor_columns.py
      - src/intellicare/features/scaling.py
      - src/intellicare/features/summary_features.py
      - src/intellicare/features/tabular.py
      - src/intellicare/features/task_inputs.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/baselines.py
      - stages/common.py
    outs:
      - artifacts/baselines/${item.task}: {push: false}

  # A matrix over a mapping iterates over its keys. With the default, {}, no stage runs.
  text_model:
    matrix:
      model: ${text_models}
    cmd: python stages/text_model.py ${item.model}
    deps:
      - artifacts/counts.json
      - artifacts/events
      - artifacts/sources/text_models/${item.model}.json
      - artifacts/visits.parquet
      - src/intellicare/baselines/cross_validation.py
      - src/intellicare/baselines/ensemble.py
      - src/intellicare/baselines/linear.py
      - src/intellicare/cohorts/statistics.py
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/multi_hot.py
      - src/intellicare/features/summary_features.py
      - src/intellicare/features/task_inputs.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/answer_scores.py
      - src/intellicare/llm/attention.py
      - src/intellicare/llm/backends
      - src/intellicare/llm/cache.py
      - src/intellicare/llm/cluster.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/cuda_graph.py
      - src/intellicare/llm/decoder.py
      - src/intellicare/llm/embed.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/embedding_model.py
      - src/intellicare/llm/generate.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/interface.py
      - src/intellicare/llm/job.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/pooling.py
      - src/intellicare/llm/sampling.py
      - src/intellicare/llm/thinking.py
      - src/intellicare/llm/tokens.py
      - src/intellicare/llm/trie.py
      - src/intellicare/llm/weights.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/build.py
      - src/intellicare/prompts/longitudinal.py
      - src/intellicare/prompts/template_file.py
      - src/intellicare/prompts/templates.py
      - src/intellicare/prompts/timeline.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/lookup.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/text_models/config.py
      - src/intellicare/text_models/fine_tuning.py
      - src/intellicare/text_models/head.py
      - src/intellicare/text_models/llm_score.py
      - src/intellicare/text_models/model.py
      - src/intellicare/text_models/task_inputs.py
      - src/intellicare/text_models/text.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/text_model.py
    outs:
      - artifacts/text_models/${item.model}: {push: false}

  prompt:
    matrix:
      variant: ${prompts}
    cmd: python stages/prompt.py ${item.variant}
    params: [llm.model, llm.revision, llm.context, llm.max_tokens]
    deps:
      - artifacts/cohorts/lines.parquet
      - artifacts/events
      - artifacts/sources/llm.json
      - artifacts/sources/templates/${item.variant}.json
      - artifacts/visits.parquet
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/task_inputs.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/thinking.py
      - src/intellicare/llm/tokens.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/build.py
      - src/intellicare/prompts/longitudinal.py
      - src/intellicare/prompts/template_file.py
      - src/intellicare/prompts/templates.py
      - src/intellicare/prompts/timeline.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/prompt.py
    outs:
      - artifacts/prompts/${item.variant}.parquet: {push: false, persist: true}

  generate:
    matrix:
      variant: ${prompts}
    cmd: python stages/generate.py ${item.variant}
    params: [llm, compute.server_model]
    deps:
      - artifacts/prompts/${item.variant}.parquet
      - artifacts/sources/llm.json
      - artifacts/sources/usage/${item.variant}.json
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/attention.py
      - src/intellicare/llm/backends
      - src/intellicare/llm/cache.py
      - src/intellicare/llm/cluster.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/cuda_graph.py
      - src/intellicare/llm/decoder.py
      - src/intellicare/llm/generate.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/interface.py
      - src/intellicare/llm/job.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/sampling.py
      - src/intellicare/llm/thinking.py
      - src/intellicare/llm/timed_generation.py
      - src/intellicare/llm/tokens.py
      - src/intellicare/llm/trie.py
      - src/intellicare/llm/weights.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/analyses.py
      - src/intellicare/prompts/usage_config.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/lookup.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/generate.py
    outs:
      - artifacts/analyses/${item.variant}.parquet: {push: false, persist: true}
      - artifacts/analyses/${item.variant}.json: {push: false, persist: true}

  embed:
    matrix:
      variant: ${prompts}
    cmd: python stages/embed.py ${item.variant}
    params: [embed]
    deps:
      - artifacts/analyses/${item.variant}.parquet
      - artifacts/prompts/${item.variant}.parquet
      - artifacts/sources/embed.json
      - artifacts/sources/usage/${item.variant}.json
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/cluster.py
      - src/intellicare/llm/embed.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/embedding_model.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/pooling.py
      - src/intellicare/llm/trie.py
      - src/intellicare/llm/weights.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/embedding_job.py
      - src/intellicare/prompts/usage_config.py
      - src/intellicare/shutdown.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/embed.py
    outs:
      - artifacts/embeddings/${item.variant}.safetensors: {push: false}

  graph:
    matrix:
      encoder: ${encoders}
    cmd: python stages/graph.py ${item.encoder}
    params: [graph, llm, embed, compute.server_model]
    deps:
      - artifacts/groups.parquet
      - artifacts/sources/embed.json
      - artifacts/sources/graph.json
      - artifacts/sources/llm.json
      - artifacts/visits.parquet
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/features/sequences.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/sheet_reader.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/attention.py
      - src/intellicare/llm/backends
      - src/intellicare/llm/cache.py
      - src/intellicare/llm/cluster.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/cuda_graph.py
      - src/intellicare/llm/decoder.py
      - src/intellicare/llm/embed.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/embedding_model.py
      - src/intellicare/llm/generate.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/interface.py
      - src/intellicare/llm/job.py
      - src/intellicare/llm/json_reply.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/pooling.py
      - src/intellicare/llm/sampling.py
      - src/intellicare/llm/thinking.py
      - src/intellicare/llm/tokens.py
      - src/intellicare/llm/trie.py
      - src/intellicare/llm/weights.py
      - src/intellicare/models/graph.py
      - src/intellicare/models/graph_building.py
      - src/intellicare/models/graph_config.py
      - src/intellicare/models/linkage.py
      - src/intellicare/models/serialization.py
      - src/intellicare/models/triples.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/lookup.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/graph.py
    outs:
      - artifacts/graphs/${item.encoder}: {push: false}

  train:
    matrix:
      encoder: ${encoders}
      task: ${tasks}
      seed: ${seeds}
    cmd: python stages/train.py ${item.encoder} ${item.task} ${item.seed}
    params: [encoder]
    deps:
      - artifacts/events
      - artifacts/graphs/${item.encoder}
      - artifacts/visits.parquet
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/normal_scores.py
      - src/intellicare/features/sequences.py
      - src/intellicare/features/series.py
      - src/intellicare/features/static_predictors.py
      - src/intellicare/features/task_inputs.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/models/config.py
      - src/intellicare/models/encoder.py
      - src/intellicare/models/encoder_config.py
      - src/intellicare/models/encoder_inputs.py
      - src/intellicare/models/graph.py
      - src/intellicare/models/layers
      - src/intellicare/models/ordinal.py
      - src/intellicare/models/serialization.py
      - src/intellicare/models/targets.py
      - src/intellicare/models/training.py
      - src/intellicare/privacy.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/encoders.py
      - src/intellicare/registry/lookup.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/train.py
    outs:
      - artifacts/encoders/${item.encoder}-${item.task}-${item.seed}: {push: false}

  fuse:
    matrix:
      encoder: ${encoders}
      task: ${tasks}
      seed: ${seeds}
    cmd: python stages/fuse.py ${item.encoder} ${item.task} ${item.seed}
    params: [fusion, prompts]
    deps:
      - artifacts/embeddings
      - artifacts/encoders/${item.encoder}-${item.task}-${item.seed}
      - artifacts/visits.parquet
      - src/intellicare/compute_config.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/hardware.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/models/config.py
      - src/intellicare/models/fusion.py
      - src/intellicare/models/fusion_config.py
      - src/intellicare/models/heads
      - src/intellicare/models/layers/dropout.py
      - src/intellicare/models/ordinal.py
      - src/intellicare/models/serialization.py
      - src/intellicare/models/targets.py
      - src/intellicare/models/training.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/embeddings.py
      - src/intellicare/prompts/usage_config.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/shutdown.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/fuse.py
    outs:
      - artifacts/fusion/${item.encoder}-${item.task}-${item.seed}: {push: false}

  stack:
    matrix:
      task: ${tasks}
    cmd: python stages/stack.py ${item.task}
    params: [encoders, seeds]
    deps:
      - artifacts/baselines/${item.task}
      - artifacts/encoders
      - artifacts/fusion
      - artifacts/text_models
      - artifacts/visits.parquet
      - src/intellicare/baselines/ensemble.py
      - src/intellicare/baselines/stack.py
      - src/intellicare/config_base.py
      - src/intellicare/errors.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/stack.py
    outs:
      - artifacts/stack/${item.task}: {push: false}

  evaluate:
    cmd: python stages/evaluate.py
    params: [tasks, encoders, seeds, evaluation, fusion.analyses, llm.samples]
    deps:
      - artifacts/attributes.parquet
      - artifacts/baselines
      - artifacts/counts.json
      - artifacts/encoders
      - artifacts/events
      - artifacts/fusion
      - artifacts/stack
      - artifacts/text_models
      - artifacts/visits.parquet
      - src/intellicare/config_base.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/errors.py
      - src/intellicare/evaluation/bootstrap.py
      - src/intellicare/evaluation/categories.py
      - src/intellicare/evaluation/characteristics.py
      - src/intellicare/evaluation/comparators.py
      - src/intellicare/evaluation/comparisons.py
      - src/intellicare/evaluation/config.py
      - src/intellicare/evaluation/confusion.py
      - src/intellicare/evaluation/curves.py
      - src/intellicare/evaluation/cuts.py
      - src/intellicare/evaluation/dataset.py
      - src/intellicare/evaluation/disclosure.py
      - src/intellicare/evaluation/importance.py
      - src/intellicare/evaluation/measurements.py
      - src/intellicare/evaluation/metrics.py
      - src/intellicare/evaluation/outcome_counts.py
      - src/intellicare/evaluation/prediction_table.py
      - src/intellicare/evaluation/predictions.py
      - src/intellicare/evaluation/redaction.py
      - src/intellicare/evaluation/results.py
      - src/intellicare/evaluation/selection.py
      - src/intellicare/evaluation/study.py
      - src/intellicare/evaluation/subgroups.py
      - src/intellicare/evaluation/thresholds.py
      - src/intellicare/evaluation/writer.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/csv_escape.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/privacy.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/encoders.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/tables.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/evaluate.py
    outs:
      - artifacts/predictions.parquet: {push: false}
      - metrics: {cache: false, persist: true}

  report:
    cmd: python stages/report.py
    params: [data, split, tasks, encoders, seeds, prompts, cohorts, llm, embed, graph, encoder, fusion, evaluation]
    deps:
      - artifacts/params
      - artifacts/analyses
      - artifacts/cohorts
      - artifacts/cross-validation.json
      - artifacts/embeddings
      - artifacts/prompts
      - artifacts/sources/data.json
      - artifacts/training-size.json
      - artifacts/visits.parquet
      - metrics
      - src/intellicare/baselines/config.py
      - src/intellicare/cohorts/config.py
      - src/intellicare/compute_config.py
      - src/intellicare/config.py
      - src/intellicare/config_base.py
      - src/intellicare/ehr/config.py
      - src/intellicare/ehr/filter_syntax.py
      - src/intellicare/errors.py
      - src/intellicare/evaluation/bootstrap.py
      - src/intellicare/evaluation/categories.py
      - src/intellicare/evaluation/check_config.py
      - src/intellicare/evaluation/comparators.py
      - src/intellicare/evaluation/comparisons.py
      - src/intellicare/evaluation/config.py
      - src/intellicare/evaluation/confusion.py
      - src/intellicare/evaluation/curves.py
      - src/intellicare/evaluation/cuts.py
      - src/intellicare/evaluation/disclosure.py
      - src/intellicare/evaluation/metrics.py
      - src/intellicare/evaluation/outcome_counts.py
      - src/intellicare/evaluation/pooling.py
      - src/intellicare/evaluation/predictions.py
      - src/intellicare/evaluation/redaction.py
      - src/intellicare/evaluation/results.py
      - src/intellicare/evaluation/run_predictions.py
      - src/intellicare/evaluation/selection.py
      - src/intellicare/evaluation/subgroups.py
      - src/intellicare/evaluation/thresholds.py
      - src/intellicare/evaluation/writer.py
      - src/intellicare/features/config.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/csv_escape.py
      - src/intellicare/io/files.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/models/config.py
      - src/intellicare/models/encoder_config.py
      - src/intellicare/models/fusion_config.py
      - src/intellicare/models/graph_config.py
      - src/intellicare/privacy.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/encoders.py
      - src/intellicare/registry/sources.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/report
      - src/intellicare/study_key.py
      - src/intellicare/tables.py
      - src/intellicare/text_models/config.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/common.py
      - stages/report.py
    outs:
      - report: {persist: true}

  bundle:
    cmd: python stages/bundle.py
    params: [data, split, tasks, encoders, seeds, prompts, cohorts, evaluation, llm, embed, graph, encoder, fusion]
    deps:
      - artifacts/params
      - artifacts/baselines
      - artifacts/cohorts
      - artifacts/encoders
      - artifacts/events
      - artifacts/features
      - artifacts/fusion
      - artifacts/sources
      - artifacts/stack
      - artifacts/titles.parquet
      - artifacts/text_models
      - artifacts/visits.parquet
      - metrics/differences.json
      - src/intellicare/baselines/config.py
      - src/intellicare/cohorts/config.py
      - src/intellicare/cohorts/mixture.py
      - src/intellicare/cohorts/model.py
      - src/intellicare/cohorts/neighbours.py
      - src/intellicare/cohorts/projection.py
      - src/intellicare/compute_config.py
      - src/intellicare/config.py
      - src/intellicare/config_base.py
      - src/intellicare/ehr/config.py
      - src/intellicare/ehr/events/layout.py
      - src/intellicare/ehr/filter_syntax.py
      - src/intellicare/ehr/ragged.py
      - src/intellicare/ehr/sources/table/dates.py
      - src/intellicare/ehr/sources/table/header.py
      - src/intellicare/ehr/sources/table/numbers.py
      - src/intellicare/ehr/sources/table/predictors.py
      - src/intellicare/ehr/sources/table/sheet.py
      - src/intellicare/ehr/sources/table/timestamps.py
      - src/intellicare/ehr/sources/table/values.py
      - src/intellicare/errors.py
      - src/intellicare/evaluation/bootstrap.py
      - src/intellicare/evaluation/categories.py
      - src/intellicare/evaluation/characteristics.py
      - src/intellicare/evaluation/check_config.py
      - src/intellicare/evaluation/config.py
      - src/intellicare/evaluation/disclosure.py
      - src/intellicare/evaluation/metrics.py
      - src/intellicare/evaluation/outcome_counts.py
      - src/intellicare/features/config.py
      - src/intellicare/features/cutoff.py
      - src/intellicare/features/matrix.py
      - src/intellicare/features/multi_hot.py
      - src/intellicare/features/predictor_columns.py
      - src/intellicare/features/scaling.py
      - src/intellicare/features/summary_features.py
      - src/intellicare/garbage_collection.py
      - src/intellicare/io/date_parser.py
      - src/intellicare/io/files.py
      - src/intellicare/io/fingerprint.py
      - src/intellicare/io/formats.py
      - src/intellicare/io/hashing.py
      - src/intellicare/io/parquet.py
      - src/intellicare/io/partial_date.py
      - src/intellicare/io/parts.py
      - src/intellicare/io/permissions.py
      - src/intellicare/io/serialization.py
      - src/intellicare/io/sheet_reader.py
      - src/intellicare/io/sql_reader.py
      - src/intellicare/io/temporary.py
      - src/intellicare/llm/config.py
      - src/intellicare/llm/embed_config.py
      - src/intellicare/llm/hub.py
      - src/intellicare/llm/load_errors.py
      - src/intellicare/llm/pooling.py
      - src/intellicare/models/config.py
      - src/intellicare/models/encoder_config.py
      - src/intellicare/models/fusion_config.py
      - src/intellicare/models/graph_config.py
      - src/intellicare/privacy.py
      - src/intellicare/prompts/template_file.py
      - src/intellicare/ranking.py
      - src/intellicare/registry/backends.py
      - src/intellicare/registry/encoders.py
      - src/intellicare/registry/sources.py
      - src/intellicare/registry/tasks.py
      - src/intellicare/scoring/assembly.py
      - src/intellicare/scoring/bundle.py
      - src/intellicare/scoring/embedder_identity.py
      - src/intellicare/scoring/integrity.py
      - src/intellicare/scoring/llm_identity.py
      - src/intellicare/scoring/measurements.py
      - src/intellicare/scoring/overlap.py
      - src/intellicare/scoring/profile.py
      - src/intellicare/scoring/profiling.py
      - src/intellicare/scoring/shift.py
      - src/intellicare/scoring/training_codes.py
      - src/intellicare/tables.py
      - src/intellicare/terminology/code_map_files.py
      - src/intellicare/terminology/code_maps.py
      - src/intellicare/terminology/icd.py
      - src/intellicare/text_models/config.py
      - src/intellicare/threads.py
      - src/intellicare/variants.py
      - src/intellicare/yaml_loader.py
      - stages/bundle.py
      - stages/common.py
    outs:
      - artifacts/model: {push: false}

# DVC merges mappings, so this is the value for a params.yaml that omits the key.
vars:
  - text_models: {}

metrics:
  - metrics/summary.json

plots:
  - metrics/plots/roc.csv:
      template: plots/by_model.json
      title: ROC
      x: false_positive_rate
      y: true_positive_rate
      x_label: False positive rate
      y_label: True positive rate
  - metrics/plots/precision_recall.csv:
      template: plots/by_model.json
      title: Precision and recall
      x: recall
      y: precision
      x_label: Recall
      y_label: Precision
  - metrics/plots/calibration.csv:
      template: plots/by_model.json
      title: Calibration
      x: predicted
      y: observed
      x_label: Predicted risk
      y_label: Observed rate
  - metrics/plots/decision.csv:
      template: plots/by_model.json
      title: Decision curves
      x: threshold
      y: net_benefit
      x_label: Risk at which one acts
      y_label: Net benefit
  - metrics/plots/learning.csv:
      template: plots/by_model.json
      title: Learning curves
      x: epoch
      y: valid_auroc
      x_label: Epoch
      y_label: Validation AUROC
  - metrics/plots/sweep.csv:
      template: plots/by_model.json
      title: Number of analyses
      x: analyses
      y: auroc
      x_label: Analyses read
      y_label: Test AUROC
