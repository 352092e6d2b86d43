"""Finds the parts of known values that give them away, such as a rare surname or the name of a disease."""
