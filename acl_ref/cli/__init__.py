"""The command line. Each command is a module with `run(options) -> exit status`, imported only when used."""
