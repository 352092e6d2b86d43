"""`agentleak scan`: finds an application's leak paths in its source, which is never imported or run."""
