"""Pictures of results. No Qt."""
