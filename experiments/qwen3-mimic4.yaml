description: MIMIC-IV with Qwen3-8B and the Qwen3-Embedding-0.6B embedder, for one 24 GB GPU
data: the MIMIC-IV directory from PhysioNet
params:
  data.source: mimic4
  data.max_visits: 20000
  llm.model: Qwen/Qwen3-8B
  llm.context: 8192
  llm.samples: 4
  llm.max_tokens: 1024
  llm.temperature: 0.7
  llm.top_p: 0.8
  embed.model: Qwen/Qwen3-Embedding-0.6B
  embed.instruction: "Instruct: Represent this clinical text for predicting the patient's outcome\nQuery:"
