"""Keeps the texts that came into a session, so that a guard can ask where a word or an address came from."""
