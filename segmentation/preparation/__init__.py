"""Brain mask, working grid, bias field and normalization."""
