description: The paper's MIMIC-IV run with Llama 3 (Table 3, Figure 4)
data: the MIMIC-IV directory from PhysioNet
extends: paper-mimic3
params:
  data.source: mimic4
  # The paper's 15,486 stays are an unpublished subset; this filter is its most likely definition.
  data.min_codes: 30
  data.max_codes: 70
  prompts: [full]
  fusion.variants: [intellicare, no_text, shuffled, prompt, k1, k2, k3, k4, k5, k6, k7, k8]
