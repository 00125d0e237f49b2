"""From feature vectors to clusters to tumor tissues."""
