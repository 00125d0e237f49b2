"""Enhancing tumor and the tumor core, from T1c. `core_search` holds the order of the steps."""
