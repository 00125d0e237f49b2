"""What a notebook shows of cases, labels and results."""
