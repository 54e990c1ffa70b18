"""Defects of generate_proposals, whose suppression is the same in every build."""

from .. import defects_as_on_neon

DEFECTS = defects_as_on_neon("ACL 24.11", "proposal-min-size", "proposal-overrun")
