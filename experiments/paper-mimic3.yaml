description: The paper's MIMIC-III run with Llama 3 (Tables 2 and 4, Figure 3)
data: the MIMIC-III directory from PhysioNet
params:
  data.source: mimic3
  data.rules: paper
  data.measurements: false
  data.history_days: 0
  data.code_maps: data/code-maps  # from `intellicare fetch code-maps`
  encoders: [stagenet, concare, grasp, safari, graphcare]
  seeds: [0, 1, 2]
  prompts: [full, no_cohort, no_task, cohort_only]
  encoder.predictors: false
  encoder.series_codes: 0
  encoder.ordinal: false
  fusion.tune: false
  evaluation.comparison.variant: intellicare
  cohorts.outcomes: [los, readmission, mortality]
  cohorts.components: 5000
  llm.model: meta-llama/Meta-Llama-3-8B-Instruct
  llm.samples: 8
  llm.max_tokens: 1024
  embed.model: alibaba-nlp-community/gte-large-en-v1.5
  fusion.variants:
    [intellicare, no_text, shuffled, prompt, no_cohort, no_task, cohort_only, no_perplexity,
     no_rectification, k1, k2, k3, k4, k5, k6, k7, k8]
