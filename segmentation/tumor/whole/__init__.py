"""The whole tumor, which FLAIR shows: its detection, its extent and its outline."""
