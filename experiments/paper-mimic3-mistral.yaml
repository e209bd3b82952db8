description: The paper's MIMIC-III run with Mistral (Table 5)
data: the MIMIC-III directory from PhysioNet
extends: paper-mimic3
params:
  llm.model: mistralai/Mistral-7B-Instruct-v0.3
  prompts: [full]
  fusion.variants: [intellicare, no_text, shuffled, prompt]
