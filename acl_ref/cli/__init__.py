"""The command line. A command is a module with `add_arguments(parser)` and `run(options) -> exit status`."""
