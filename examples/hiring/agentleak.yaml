version: 1
mode: pseudonymize
min_level: {model_input: 1, tool_call: 1}  # even a name goes only where a rule says

flows:
  - {data_type: [person_name, date_of_birth, ssn], to: background_check}
  - {data_type: [person_name, salary], to: send_offer}
  - {data_type: email, to: send_offer, argument: to}
  - {data_type: special_category, deny: true, channel: tool_call}

tools:
  background_check: {agents: screener}
  send_offer: {agents: recruiter}
