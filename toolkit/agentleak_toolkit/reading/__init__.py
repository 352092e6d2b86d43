"""Reads saved runs, in any of the formats that tools export."""
