"""One module per kind of decision. Internal: the engine loads them by name."""
