"""The statistics of a cohort: summaries, intervals, paired tests and subgroups."""
