"""The regression gate's case for analyses: `python tests/stand_in_gate.py METRICS_FILE`. Synthetic.

It writes metrics in the format of a task's file, and exits non-zero if a verdict is wrong.
"""

import sys
from pathlib import Path

from stand_in_study import predict_test_split

from intellicare.evaluation.bootstrap import Bootstrap
from intellicare.evaluation.comparisons import PAIRED_METRICS, compute_difference, compute_verdict
from intellicare.io.files import write_json

STAY_COUNT = 2000
MAX_NOISE_EFFECT = 0.003  # AUROC


def main(metrics_file):
    visits, probabilities = predict_test_split(seed=0, stay_count=STAY_COUNT)
    bootstrap, labels = Bootstrap(visits["patient_id"], 1000, 0), visits["mortality"].to_numpy()
    estimates = {name: bootstrap.estimate_metrics(labels, rows[None]) for name, rows in probabilities.items()}
    metrics = {
        name: {metric: scores[metric].compute_interval(metric)[metric] for metric in PAIRED_METRICS}
        for name, scores in estimates.items()
    }
    write_json(metrics, metrics_file)
    informed, noise = (
        compute_verdict(compute_difference(estimates[name], estimates["prompt"]), "auroc", True)
        for name in ("informed", "noise")
    )
    for name, verdict in (("informed", informed), ("noise", noise)):
        print(f"{name} analyses: {verdict['verdict']}, {100 * verdict['difference']:+.2f} AUROC points")
    if informed["verdict"] != "better":
        sys.exit("FAILED: the verdict for informed analyses must be `better`")
    if noise["verdict"] == "better" or abs(noise["difference"]) > MAX_NOISE_EFFECT:
        sys.exit(f"FAILED: noise analyses must not be `better`, nor change AUROC by over {MAX_NOISE_EFFECT}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
