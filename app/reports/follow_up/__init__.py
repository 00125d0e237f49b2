"""A patient over time, as JSON, CSV, tables, charts and a PDF."""
