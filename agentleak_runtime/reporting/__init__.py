"""The report: what is counted as runs go on, what is worked out from that, and the ways to show it."""
