"""Checks a lesson's exercise. Each starts as a plausible attempt with one mistake in it."""


def check(attempt, expected, cases):
    for case in cases:
        if attempt(*case) != expected(*case):
            call = f"{attempt.__name__}({', '.join(map(str, case))})"
            print(f"\nExercise: {call} gives {attempt(*case)}, but should give {expected(*case)}.")
            return
    print(f"\nExercise: solved, on all {len(cases)} cases.")
