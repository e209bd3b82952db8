"""The stays whose analyses the `shuffled` control reads."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_int


def select_donors(visits: pd.DataFrame) -> Tensor:
    """Return each stay's donor: the row of another patient's training stay, by a hash of `visit_id`."""
    ids = visits[["patient_id", "visit_id", "split"]].reset_index(drop=True)
    candidates = ids[ids["split"] == "train"].sort_values(["patient_id", "visit_id"])
    candidate_patients, stay_patients = (
        candidates["patient_id"].to_numpy(object),
        ids["patient_id"].to_numpy(object),
    )
    first_indices = candidate_patients.searchsorted(stay_patients)
    same_patient_counts = candidate_patients.searchsorted(stay_patients, "right") - first_indices
    if (same_patient_counts == len(candidates)).any():
        raise InputError(
            "fusion.variants: shuffled needs at least two training patients; remove it or add data"
        )
    hashes = [hash_to_int(visit_id, 7) for visit_id in ids["visit_id"]]
    donor_indices = np.array(hashes) % (len(candidates) - same_patient_counts)
    return torch.tensor(
        candidates.index.to_numpy()[donor_indices + same_patient_counts * (donor_indices >= first_indices)]
    )
