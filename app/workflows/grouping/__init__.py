"""Which cases of a cohort belong together: by patient, and by covariates."""
