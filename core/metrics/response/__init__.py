"""Response categories after RANO 2.0, from measurements and what the reader knows."""
