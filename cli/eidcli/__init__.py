"""The `eidcodec` command: one module for each subcommand."""
