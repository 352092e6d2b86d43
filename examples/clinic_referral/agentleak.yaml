version: 1
mode: pseudonymize
min_level: {model_input: 1}  # the provider sees no real value, not even a name

systems:
  records: ["*_patient"]  # what was read from the chart may be written to it

flows:
  # The specialist's clinic needs to know who is coming, and why.
  - {data_type: [date_of_birth, health_identifier, health_condition], to: send_referral}

tools:
  search_directory: {reach: outside}
  send_referral:
    arguments:
      clinic: {email_domains: [riverside.example]}  # only a search names it, so it would be a stranger
