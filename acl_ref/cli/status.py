"""The exit statuses, and the one rule that turns a verdict into one."""

SUCCESS = 0
MISMATCH = 1  # and nothing else, so no exception may reach Python, which would also exit with 1
ERROR = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def status_of(*, passes: bool, has_mismatch: bool) -> int:
    """The exit status for a verdict. One that neither passes nor has a mismatch left something unjudged: an error."""
    return MISMATCH if has_mismatch else SUCCESS if passes else ERROR
