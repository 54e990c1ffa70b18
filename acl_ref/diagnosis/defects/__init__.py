"""What each target's real runtime gets wrong."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from ..variants import Cause

_FOLDERS = {"neon-53": "neon53", "tflite-micro": "litert"}


def listed_defects(target: str) -> Iterator[Cause]:
    folder = import_module(f"{__name__}.{_FOLDERS.get(target, target)}")
    for module in pkgutil.iter_modules(folder.__path__):
        yield from getattr(import_module(f"{folder.__name__}.{module.name}"), "DEFECTS", ())


def defects_as_on_neon(runtime: str, *titles: str) -> list[Cause]:
    """Those of Neon's that `runtime` has too. A title is a name without its number: "average-padding"."""
    by_title = {defect.name.split("-", 3)[3]: defect for defect in listed_defects("neon")}
    return [replace(by_title[title], what=by_title[title].what.replace("ACL 24.11", runtime)) for title in titles]
