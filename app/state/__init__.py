"""What the viewer shows, as evented models and plain arrays. No Qt."""
