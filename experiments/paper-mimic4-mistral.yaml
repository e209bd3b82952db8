description: The paper's MIMIC-IV run with Mistral (Table 6)
data: the MIMIC-IV directory from PhysioNet
extends: paper-mimic4
params:
  llm.model: mistralai/Mistral-7B-Instruct-v0.3
  fusion.variants: [intellicare, no_text, shuffled, prompt]
