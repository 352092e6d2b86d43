"""Readers of the standards for health records."""
