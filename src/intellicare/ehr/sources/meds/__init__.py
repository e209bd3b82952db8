"""The `meds` source, and the export of a study in that format. See docs/prediction/meds.md."""
