"""The AgentLeak benchmark: the paper's traces replayed, and its kind of scenario run on real frameworks."""
