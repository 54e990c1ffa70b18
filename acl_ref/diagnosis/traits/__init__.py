"""What the failing cases, or the wrong elements, have in common that the others lack.

`of_calls` and `of_elements` describe each case or element by many features. `shared` then finds the few conditions on
those features that hold for every failure and for few of the rest. It knows nothing of causes, so it works for any bug.
"""
