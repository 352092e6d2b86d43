"""Readers of the standards for bank statements."""
