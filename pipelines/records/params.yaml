# docs/records/parameters.md explains every key. Paths are relative to the study's root.
corpora:
  path: data
  own: []
  generated_notes: 200
  generated_histories: 440
  seed: 0

extraction:
  method: tagger
  model: sentence-transformers/all-MiniLM-L12-v2
  revision: null
  epochs: {ncbi_disease: 2.8, bc5cdr: 2.7, maccrobat: 4, mts_dialog: 1, aci_bench: 0.7, notes: 1.4, own: 4}
  steps: null
  batch_tokens: 750
  learning_rate: 0.0002
  seed: 0

llm:
  backend: auto
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  revision: null
  dtype: auto
  context: null
  samples: 2
  max_tokens: 128
  temperature: 1.0
  top_p: 0.95
  seed: 0

tuning:
  mix:
    ncbi_disease: {all: 1}
    bc5cdr: {all: 1, link: 0.25}
    maccrobat: {all: 0.22, attributes: 0.15}
    mts_dialog: {all: 0.35}
    aci_bench: {all: 0.25}
    notes: {all: 0.35}
    histories: {all: 0.42}
    own: {all: 2}
  rare_below: 3
  rare_factor: 1.15
  steps: null
  batch_tokens: 600
  learning_rate: 0.0003
  warmup: 0.03
  label_smoothing: 0.01
  lora_rank: null
  frozen: 0.3
  compact: true
  processes: 1
  seed: 0

documents:
  path: null
  encoding: utf-8
  date_order: null
  ocr_language: eng
  vocabularies: []
  tasks: []
  rules: []

review:
  profile: standard
  precision: 0.95
  calibration: null
  audit_rate: 0.05
  second_read_rate: 0.1
  seed: 0

evaluation:
  split: valid
  limit: null
  untuned_limit: 10
  histories: 40
  benchmarks: []

compute:
  device: auto
  store: .store/generations.sqlite
  server_url: http://127.0.0.1:8000/v1
  server_model: null
  allow_remote_server: false
  gpu_memory_share: 0.9
  tensor_parallel: 1
  ray_address: null
