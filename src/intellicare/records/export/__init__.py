"""Writers for the final tables: OMOP and timelines."""
