"""Finds sensitive values in content. Internal: `detector.Detector` is the way in."""
