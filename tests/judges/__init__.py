"""Each target's real runtime, as the judge of acl_ref's outputs: asked live, or replayed from recordings."""
