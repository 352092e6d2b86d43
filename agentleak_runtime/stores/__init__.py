"""Where sessions live: in the process, or also in Redis. `local.Store` is the interface."""
