"""`agentleak harden`: a policy and a small change of source that close what a scan found."""
