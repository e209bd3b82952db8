"""Import paths of the network builders, by the name in `encoders`."""

ENCODERS = {
    "stagenet": "intellicare.models.layers.stagenet:build_network",
    "concare": "intellicare.models.layers.concare:build_network",
    "grasp": "intellicare.models.layers.grasp:build_network",
    "safari": "intellicare.models.layers.safari:build_network",
    "graphcare": "intellicare.models.layers.graphcare:build_network",
    "gru": "intellicare.models.layers.gru:build_network",
    "retain": "intellicare.models.layers.adapter:build_retain",
    "rnn": "intellicare.models.layers.adapter:build_rnn",
    "transformer": "intellicare.models.layers.adapter:build_transformer",
    "adacare": "intellicare.models.layers.adapter:build_adacare",
}
