"""Following each patient of a batch over time, on the labels that the batch has."""
