version: 1
mode: pseudonymize
min_level: {model_input: 1}

flows:
  - {data_type: email, to: send_email, argument: to}
  - {data_type: iban, to: issue_refund, action: ask}  # a person approves each refund

tools:
  read_ticket: {untrusted: true}  # anybody can write into a ticket
  send_email:
    arguments:
      subject: {max_length: 120}
