"""What one exam's images say about another's: subtractions, and outlines carried over."""
