"""Tables and figures of a cohort for a paper: CSV, LaTeX, SVG and PDF."""
