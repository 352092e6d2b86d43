version: 1
mode: pseudonymize
min_level: {model_input: 1}  # the provider sees no real value, not even a name

flows:
  - {data_type: ssn, to: background_check}  # the agency is under contract
