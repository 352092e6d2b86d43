"""`agentleak serve`: an OTLP/HTTP receiver that audits spans, and forwards them scrubbed."""
