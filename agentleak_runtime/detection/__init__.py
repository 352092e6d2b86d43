"""Finds sensitive values in content. Internal: `knowledge.Knowledge` is the way in."""
