"""Reading a list of cases: their order, their outlines, and the folder of decisions."""
