"""Telling a target's own kernels from those that it takes unchanged from its parent.

A check of every entry would run most kernels several times, once for each derived target. The default run checks each
kernel where it is defined, and leaves the repeats to `-m live`.
"""

from functools import partial

from acl_ref import dispatch
from acl_ref.targets import target_named


def _recipe(value):
    """A value that is equal for two kernel builders if they are the same function with the same bound arguments."""
    if isinstance(value, partial):
        keywords = {name: _recipe(argument) for name, argument in value.keywords.items()}
        return _recipe(value.func), [_recipe(argument) for argument in value.args], keywords
    if getattr(value, "__closure__", None):
        return value.__code__, [_recipe(cell.cell_contents) for cell in value.__closure__]
    return value


def is_inherited(target, operator, entry):
    """Whether the target's parent has this very entry, apart from what it was verified against."""
    parent = target_named(target).parent
    return parent is not None and any(
        theirs._replace(build=entry.build, verified=entry.verified) == entry
        and _recipe(theirs.build) == _recipe(entry.build)
        for theirs in dispatch.entries(parent.name, operator)
        if (theirs.mode, theirs.source, theirs.out) == (entry.mode, entry.source, entry.out)
    )
