# A DVC project of its own, so that `dvc repro` at the study's root never starts an hour of tuning.
# Your own labels and documents make everything under artifacts/ patient-level, hence `push: false`.
# scripts/stage_deps.py writes the code in `deps`.
stages:
  inputs:
    cmd: python stages/inputs.py
    always_changed: true
    deps:
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/fingerprint.py
      - ../../src/intellicare/io/parts.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/sql_reader.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/backends
      - ../../src/intellicare/llm/cache.py
      - ../../src/intellicare/llm/cluster.py
      - ../../src/intellicare/llm/decoder.py
      - ../../src/intellicare/llm/generate.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/interface.py
      - ../../src/intellicare/llm/json_reply.py
      - ../../src/intellicare/llm/sampling.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/abstraction
      - ../../src/intellicare/records/batching.py
      - ../../src/intellicare/records/confidence
      - ../../src/intellicare/records/dates.py
      - ../../src/intellicare/records/document_digests.py
      - ../../src/intellicare/records/evaluation
      - ../../src/intellicare/records/export/omop
      - ../../src/intellicare/records/export/timeline
      - ../../src/intellicare/records/extraction
      - ../../src/intellicare/records/finalize.py
      - ../../src/intellicare/records/heading_labels.py
      - ../../src/intellicare/records/identity.py
      - ../../src/intellicare/records/labels.py
      - ../../src/intellicare/records/lexicon.py
      - ../../src/intellicare/records/model.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/pipeline.py
      - ../../src/intellicare/records/readers
      - ../../src/intellicare/records/review/examples.py
      - ../../src/intellicare/records/review/header_checks.py
      - ../../src/intellicare/records/review/headers.py
      - ../../src/intellicare/records/review/items.py
      - ../../src/intellicare/records/review/log.py
      - ../../src/intellicare/records/review/patients.py
      - ../../src/intellicare/records/review/replay.py
      - ../../src/intellicare/records/rules
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/sections.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/staging.py
      - ../../src/intellicare/records/tasks.py
      - ../../src/intellicare/records/tasks.yaml
      - ../../src/intellicare/records/text.py
      - ../../src/intellicare/records/training/confidence.py
      - ../../src/intellicare/records/training/corpora/__init__.py
      - ../../src/intellicare/records/training/corpora/brat.py
      - ../../src/intellicare/records/training/corpora/items.py
      - ../../src/intellicare/records/training/corpora/jsonl.py
      - ../../src/intellicare/records/training/corpora/public.py
      - ../../src/intellicare/records/training/corpora/pubtator.py
      - ../../src/intellicare/records/training/corpora/standoff.py
      - ../../src/intellicare/records/training/corpora/user_labels.py
      - ../../src/intellicare/records/training/synthetic
      - ../../src/intellicare/records/training/tuning/dataset.py
      - ../../src/intellicare/records/training/tuning/mix.py
      - ../../src/intellicare/records/yaml_files.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/terminology/icd.py
      - ../../src/intellicare/terminology/vocabulary
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/inputs.py
      - stages/shared.py
    outs:
      - artifacts/inputs: {push: false, persist: true}

  lessons:
    cmd: python stages/lessons.py
    params: [corpora, tuning.mix, tuning.rare_below, tuning.rare_factor, tuning.compact, tuning.seed]
    deps:
      - artifacts/inputs/corpora.json
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/parts.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/sql_reader.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/backends
      - ../../src/intellicare/llm/cache.py
      - ../../src/intellicare/llm/cluster.py
      - ../../src/intellicare/llm/decoder.py
      - ../../src/intellicare/llm/generate.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/interface.py
      - ../../src/intellicare/llm/json_reply.py
      - ../../src/intellicare/llm/sampling.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/abstraction/task_config.py
      - ../../src/intellicare/records/abstraction/tasks
      - ../../src/intellicare/records/confidence
      - ../../src/intellicare/records/dates.py
      - ../../src/intellicare/records/export/omop
      - ../../src/intellicare/records/extraction/headers.py
      - ../../src/intellicare/records/extraction/linking.py
      - ../../src/intellicare/records/finalize.py
      - ../../src/intellicare/records/heading_labels.py
      - ../../src/intellicare/records/identity.py
      - ../../src/intellicare/records/labels.py
      - ../../src/intellicare/records/lexicon.py
      - ../../src/intellicare/records/model.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/review/examples.py
      - ../../src/intellicare/records/review/header_checks.py
      - ../../src/intellicare/records/review/headers.py
      - ../../src/intellicare/records/review/items.py
      - ../../src/intellicare/records/review/log.py
      - ../../src/intellicare/records/review/patients.py
      - ../../src/intellicare/records/review/replay.py
      - ../../src/intellicare/records/rules
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/sections.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/tasks.py
      - ../../src/intellicare/records/tasks.yaml
      - ../../src/intellicare/records/text.py
      - ../../src/intellicare/records/training/corpora/__init__.py
      - ../../src/intellicare/records/training/corpora/brat.py
      - ../../src/intellicare/records/training/corpora/items.py
      - ../../src/intellicare/records/training/corpora/jsonl.py
      - ../../src/intellicare/records/training/corpora/public.py
      - ../../src/intellicare/records/training/corpora/pubtator.py
      - ../../src/intellicare/records/training/corpora/standoff.py
      - ../../src/intellicare/records/training/corpora/user_labels.py
      - ../../src/intellicare/records/training/synthetic/history_examples.py
      - ../../src/intellicare/records/training/synthetic/history_phrasings.py
      - ../../src/intellicare/records/training/synthetic/note_documents.py
      - ../../src/intellicare/records/training/synthetic/note_passages.py
      - ../../src/intellicare/records/training/synthetic/notes.py
      - ../../src/intellicare/records/training/synthetic/notes.yaml
      - ../../src/intellicare/records/training/synthetic/phrasings
      - ../../src/intellicare/records/training/tuning/dataset.py
      - ../../src/intellicare/records/training/tuning/mix.py
      - ../../src/intellicare/records/yaml_files.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/terminology/icd.py
      - ../../src/intellicare/terminology/vocabulary
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/lessons.py
      - stages/shared.py
    outs:
      - artifacts/lessons.jsonl: {push: false, persist: true}

  tune:
    cmd: python stages/tune.py
    params: [tuning, llm.model, llm.revision, llm.dtype]
    deps:
      - artifacts/inputs/llm.json
      - artifacts/lessons.jsonl
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/batching.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/training/tuning/batches.py
      - ../../src/intellicare/records/training/tuning/checkpoint.py
      - ../../src/intellicare/records/training/tuning/dataset.py
      - ../../src/intellicare/records/training/tuning/train.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/shared.py
      - stages/tune.py
    outs:
      - artifacts/tuned: {push: false}

  calibrate:
    cmd: python stages/calibrate.py
    params: [corpora, llm, evaluation.limit, evaluation.histories, documents.ocr_language, compute.server_model]
    deps:
      - artifacts/inputs/corpora.json
      - artifacts/tuned
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/parts.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/sql_reader.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/backends
      - ../../src/intellicare/llm/cache.py
      - ../../src/intellicare/llm/cluster.py
      - ../../src/intellicare/llm/decoder.py
      - ../../src/intellicare/llm/generate.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/interface.py
      - ../../src/intellicare/llm/json_reply.py
      - ../../src/intellicare/llm/sampling.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/abstraction
      - ../../src/intellicare/records/batching.py
      - ../../src/intellicare/records/confidence
      - ../../src/intellicare/records/dates.py
      - ../../src/intellicare/records/document_digests.py
      - ../../src/intellicare/records/evaluation/acceptance.py
      - ../../src/intellicare/records/evaluation/dictionary.py
      - ../../src/intellicare/records/evaluation/histories.py
      - ../../src/intellicare/records/evaluation/run.py
      - ../../src/intellicare/records/evaluation/scans.py
      - ../../src/intellicare/records/evaluation/scorers.py
      - ../../src/intellicare/records/evaluation/spans.py
      - ../../src/intellicare/records/export/omop
      - ../../src/intellicare/records/export/timeline
      - ../../src/intellicare/records/extraction
      - ../../src/intellicare/records/finalize.py
      - ../../src/intellicare/records/heading_labels.py
      - ../../src/intellicare/records/identity.py
      - ../../src/intellicare/records/labels.py
      - ../../src/intellicare/records/lexicon.py
      - ../../src/intellicare/records/model.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/pipeline.py
      - ../../src/intellicare/records/readers
      - ../../src/intellicare/records/review/examples.py
      - ../../src/intellicare/records/review/header_checks.py
      - ../../src/intellicare/records/review/headers.py
      - ../../src/intellicare/records/review/items.py
      - ../../src/intellicare/records/review/log.py
      - ../../src/intellicare/records/review/patients.py
      - ../../src/intellicare/records/review/replay.py
      - ../../src/intellicare/records/rules
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/sections.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/staging.py
      - ../../src/intellicare/records/tasks.py
      - ../../src/intellicare/records/tasks.yaml
      - ../../src/intellicare/records/text.py
      - ../../src/intellicare/records/training/confidence.py
      - ../../src/intellicare/records/training/corpora/__init__.py
      - ../../src/intellicare/records/training/corpora/brat.py
      - ../../src/intellicare/records/training/corpora/items.py
      - ../../src/intellicare/records/training/corpora/jsonl.py
      - ../../src/intellicare/records/training/corpora/public.py
      - ../../src/intellicare/records/training/corpora/pubtator.py
      - ../../src/intellicare/records/training/corpora/standoff.py
      - ../../src/intellicare/records/training/corpora/user_labels.py
      - ../../src/intellicare/records/training/synthetic
      - ../../src/intellicare/records/yaml_files.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/terminology/icd.py
      - ../../src/intellicare/terminology/vocabulary
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/calibrate.py
      - stages/shared.py
    outs:
      - artifacts/model: {push: false}

  evaluate:
    cmd: python stages/score.py
    params: [corpora, llm, evaluation, review.precision, documents.vocabularies, compute.server_model]
    deps:
      - artifacts/inputs/corpora.json
      - artifacts/inputs/vocabularies.json
      - artifacts/model
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/parts.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/sql_reader.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/backends
      - ../../src/intellicare/llm/cache.py
      - ../../src/intellicare/llm/cluster.py
      - ../../src/intellicare/llm/decoder.py
      - ../../src/intellicare/llm/generate.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/interface.py
      - ../../src/intellicare/llm/json_reply.py
      - ../../src/intellicare/llm/sampling.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/abstraction
      - ../../src/intellicare/records/batching.py
      - ../../src/intellicare/records/confidence
      - ../../src/intellicare/records/dates.py
      - ../../src/intellicare/records/document_digests.py
      - ../../src/intellicare/records/evaluation
      - ../../src/intellicare/records/export/omop
      - ../../src/intellicare/records/export/timeline
      - ../../src/intellicare/records/extraction
      - ../../src/intellicare/records/finalize.py
      - ../../src/intellicare/records/heading_labels.py
      - ../../src/intellicare/records/identity.py
      - ../../src/intellicare/records/labels.py
      - ../../src/intellicare/records/lexicon.py
      - ../../src/intellicare/records/model.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/pipeline.py
      - ../../src/intellicare/records/readers
      - ../../src/intellicare/records/review/examples.py
      - ../../src/intellicare/records/review/header_checks.py
      - ../../src/intellicare/records/review/headers.py
      - ../../src/intellicare/records/review/items.py
      - ../../src/intellicare/records/review/log.py
      - ../../src/intellicare/records/review/patients.py
      - ../../src/intellicare/records/review/replay.py
      - ../../src/intellicare/records/rules
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/sections.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/staging.py
      - ../../src/intellicare/records/tasks.py
      - ../../src/intellicare/records/tasks.yaml
      - ../../src/intellicare/records/text.py
      - ../../src/intellicare/records/training/confidence.py
      - ../../src/intellicare/records/training/corpora/__init__.py
      - ../../src/intellicare/records/training/corpora/brat.py
      - ../../src/intellicare/records/training/corpora/items.py
      - ../../src/intellicare/records/training/corpora/jsonl.py
      - ../../src/intellicare/records/training/corpora/public.py
      - ../../src/intellicare/records/training/corpora/pubtator.py
      - ../../src/intellicare/records/training/corpora/standoff.py
      - ../../src/intellicare/records/training/corpora/user_labels.py
      - ../../src/intellicare/records/training/synthetic
      - ../../src/intellicare/records/yaml_files.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/terminology/icd.py
      - ../../src/intellicare/terminology/vocabulary
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/score.py
      - stages/shared.py
    metrics:
      - metrics/scores.json: {cache: false}
    outs:
      - metrics/precision.json: {cache: false}

  # The review log lives in this folder, so DVC must neither delete it nor restore an older copy.
  records:
    cmd: python stages/records.py
    params: [corpora.seed, llm, documents, review, compute.server_model]
    deps:
      - artifacts/inputs/documents.json
      - artifacts/inputs/vocabularies.json
      - artifacts/model
      - ../../src/intellicare/config.py
      - ../../src/intellicare/errors.py
      - ../../src/intellicare/hardware.py
      - ../../src/intellicare/io/files.py
      - ../../src/intellicare/io/parts.py
      - ../../src/intellicare/io/permissions.py
      - ../../src/intellicare/io/sql_reader.py
      - ../../src/intellicare/io/temporary.py
      - ../../src/intellicare/llm/backends
      - ../../src/intellicare/llm/cache.py
      - ../../src/intellicare/llm/cluster.py
      - ../../src/intellicare/llm/decoder.py
      - ../../src/intellicare/llm/generate.py
      - ../../src/intellicare/llm/hub.py
      - ../../src/intellicare/llm/interface.py
      - ../../src/intellicare/llm/json_reply.py
      - ../../src/intellicare/llm/sampling.py
      - ../../src/intellicare/llm/tokens.py
      - ../../src/intellicare/llm/trie.py
      - ../../src/intellicare/llm/weights.py
      - ../../src/intellicare/privacy.py
      - ../../src/intellicare/records/abstraction
      - ../../src/intellicare/records/batching.py
      - ../../src/intellicare/records/confidence
      - ../../src/intellicare/records/dates.py
      - ../../src/intellicare/records/document_digests.py
      - ../../src/intellicare/records/export/omop
      - ../../src/intellicare/records/export/timeline
      - ../../src/intellicare/records/extraction
      - ../../src/intellicare/records/finalize.py
      - ../../src/intellicare/records/heading_labels.py
      - ../../src/intellicare/records/identity.py
      - ../../src/intellicare/records/labels.py
      - ../../src/intellicare/records/lexicon.py
      - ../../src/intellicare/records/model.py
      - ../../src/intellicare/records/model_metadata.py
      - ../../src/intellicare/records/output_directory.py
      - ../../src/intellicare/records/pipeline.py
      - ../../src/intellicare/records/readers
      - ../../src/intellicare/records/review/header_checks.py
      - ../../src/intellicare/records/review/headers.py
      - ../../src/intellicare/records/review/items.py
      - ../../src/intellicare/records/review/log.py
      - ../../src/intellicare/records/review/patients.py
      - ../../src/intellicare/records/review/replay.py
      - ../../src/intellicare/records/rules
      - ../../src/intellicare/records/schema.py
      - ../../src/intellicare/records/sections.py
      - ../../src/intellicare/records/settings.py
      - ../../src/intellicare/records/staging.py
      - ../../src/intellicare/records/tasks.py
      - ../../src/intellicare/records/tasks.yaml
      - ../../src/intellicare/records/text.py
      - ../../src/intellicare/records/training/synthetic/histories.py
      - ../../src/intellicare/records/training/synthetic/history_phrasings.py
      - ../../src/intellicare/records/training/synthetic/note_documents.py
      - ../../src/intellicare/records/training/synthetic/note_passages.py
      - ../../src/intellicare/records/training/synthetic/notes.py
      - ../../src/intellicare/records/training/synthetic/notes.yaml
      - ../../src/intellicare/records/training/synthetic/phrasings
      - ../../src/intellicare/records/yaml_files.py
      - ../../src/intellicare/registry.py
      - ../../src/intellicare/tables.py
      - ../../src/intellicare/terminology/icd.py
      - ../../src/intellicare/terminology/vocabulary
      - ../../src/intellicare/variants.py
      - ../../stages/common.py
      - stages/records.py
      - stages/shared.py
    outs:
      - artifacts/records: {cache: false, persist: true}

plots:
  - metrics/precision.json:
      template: ../../plots/precision.json
      title: Precision of the mentions that are accepted without review
      x: reviewed
      y: precision
      x_label: Share reviewed
      y_label: Precision
