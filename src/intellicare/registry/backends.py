"""Import paths of the generation back ends, by the value of `llm.backend`."""

BACKENDS = {
    "transformers": "intellicare.llm.backends.transformers:TransformersBackend",
    "vllm": "intellicare.llm.backends.vllm:VllmBackend",
    "server": "intellicare.llm.backends.server:ServerBackend",
}
