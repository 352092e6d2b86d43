"""The built-in guards. They are internal: the engine loads them by name.

Each guard has a folder, and code outside that folder imports only from its `__init__.py`.

- `tools`: which agents may call a tool, and what each argument may be.
- `strangers`: an addressee that only a result has named gets nothing from other results.
- `untrusted`: frames the results of the tools that the policy marks.
- `subjects`: one person's value must not turn up in another person's session.
- `private`: what is distinctive in a private result must not go outside.
- `parts`: nor must a telling part of a known value.
- `flow`: which types of data may go from which sender to which recipient.
- `placeholders`: a recipient that needs a value must not get a placeholder instead.
- `mosaic`: a private fact must not reach a recipient, even a piece at a time.

Each guard's `order` says when it runs. The other folders and modules hold what several guards share.
"""
