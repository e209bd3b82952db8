"""Code systems: ICD, code maps, Athena, RxNorm and OMOP concept ids."""
