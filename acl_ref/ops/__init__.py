"""The public operators: validate once, dispatch, wrap the result."""
