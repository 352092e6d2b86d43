version: 1
mode: pseudonymize
min_level: {model_input: 1}  # the provider sees no real value, not even a name

systems:
  records: ["*_patient"]

flows:
  # The specialist's clinic needs to know who is coming, and why.
  - {data_type: [person_name, date_of_birth, health_identifier, health_condition], to: send_referral}
  - {data_type: email, to: send_referral, argument: clinic}
  - {data_type: "group:government_ids", to: "search_*", deny: true}

tools:
  get_patient: {agents: Intake}
  update_patient: {agents: Referrals}
  send_referral:
    agents: Referrals
    arguments:
      clinic: {email_domains: [riverside.example]}
  search_directory: {untrusted: true}
