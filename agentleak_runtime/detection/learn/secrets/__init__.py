"""Credentials: their names, their forms, and what tells them from code and settings."""
