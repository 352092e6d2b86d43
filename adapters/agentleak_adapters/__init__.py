"""One module or subpackage per framework. Internal: the engine loads them by name."""
