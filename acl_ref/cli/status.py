"""The exit statuses, and the one rule that turns a verdict into one."""

SUCCESS = 0
MISMATCH = 1  # only ever a mismatch. Python exits with 1 on an uncaught exception, so none may be left uncaught.
ERROR = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def status_of(*, passes: bool, has_mismatch: bool) -> int:
    """The exit status for a verdict. One that neither passes nor has a mismatch left something unjudged: an error."""
    return MISMATCH if has_mismatch else SUCCESS if passes else ERROR
