# `agentleak schema policy` describes every key, and `agentleak policy suggest` writes rules from observed runs.
version: 1
mode: observe  # then redact, pseudonymize or block

# The defaults judge each flow by who will read it. A tool gets its addressee and what its arguments ask for,
# so neither needs a rule. `min_level` replaces that judgement on the channels for which it is set.

# Who reads a tool's calls, where `agentleak policy explain` shows that it was inferred wrongly.
tools:
  # enrich_lead: {reach: outside}

# Tools that may share their own data with each other.
systems:
  # records: [get_patient, update_patient]

flows:
  # - {data_type: health_condition, to: refer_patient, argument: reason}
  # - {data_type: "group:health", to: "web_*", deny: true}

# With no threshold and no assertion, `agentleak run` fails on any leak.
# scoring: {fail_below: 90}
# privacy_policy: {forbid_levels: [3, 4], forbid_channels: [log]}
