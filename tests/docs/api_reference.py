"""Makes docs/api.md from the docstrings of the public names."""

import inspect
import re
from functools import cached_property
from importlib import import_module

import acl_ref as acl
from acl_ref.operators import OPERATORS

INTRODUCTION = """# API reference

This page is made from the docstrings, so `help()` says the same. `acl` is `acl_ref`, after `import acl_ref as acl`.
[Neon](neon.md) lists the instructions of `acl.neon`.
"""

# Functions return these, and users do not make them, so `acl_ref` does not export them.
RESULTS = [
    "diagnosis.diagnose.Diagnosis",
    "diagnosis.joint.JointDiagnosis",
    "models.model.Model",
    "models.model.Stream",
    "models.verdicts.Comparison",
    "teaching.explain.Explanation",
]


def _found(dotted_name):
    module, name = dotted_name.rsplit(".", 1)
    return getattr(import_module(f"acl_ref.{module}"), name)


def _public_in(module_name, prefix):
    """What a module lists in `__all__` or, without that, the public functions that it defines."""
    module = import_module(module_name)
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module_name]
    names = getattr(module, "__all__", [name for name in own if not name.startswith("_")])
    return {f"{prefix}.{name}": getattr(module, name) for name in names}


def sections():
    """The public objects under their names, by the title of their section."""
    top = _public_in("acl_ref", "acl")
    errors = {name: value for name, value in top.items() if name.endswith("Error")}
    operators = {name: value for name, value in top.items() if value.__name__ in OPERATORS}
    classes = {name: value for name, value in top.items() if inspect.isclass(value) and name not in errors}
    return {
        "Tensors and calls": classes,
        "Operators": operators,
        "Other functions": {name: value for name, value in top.items() if name not in errors | operators | classes},
        "Results": {_found(name).__name__: _found(name) for name in RESULTS},
        "Testing": _public_in("acl_ref.testing", "acl.testing"),
        "C libraries": _public_in("acl_ref.backends.cmsis_nn", "acl_ref.backends.cmsis_nn"),
        "Hypothesis strategies": _public_in("acl_ref.strategies", "acl.strategies"),
        "Plots": _public_in("acl_ref.teaching.plots", "acl_ref.teaching.plots"),
        "Errors": errors,
    }


def members(cls):
    """A class's own public methods and properties that have a docstring."""
    kinds = (property, cached_property, staticmethod, classmethod)
    return {
        name: value if isinstance(value, property | cached_property) else getattr(cls, name)
        for name, value in vars(cls).items()
        if not name.startswith("_") and (inspect.isfunction(value) or isinstance(value, kinds)) and value.__doc__
    }


def parameters(function):
    return [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "unknown")]


def _signature(value):
    is_made_by_users = value in (acl.Call, acl.QTensor, acl.Quant)
    if not callable(value) or (inspect.isclass(value) and not is_made_by_users):
        return ""
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters(value)]))


def _as_markdown(docstring):
    """Each of Args, Returns, Raises and Attributes becomes a title in italics, with a list or a paragraph."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        title, _, body = paragraph.partition(":\n")
        if title in ("Args", "Raises", "Attributes"):
            items = re.sub(r"^    ([*\w]+): ", r"- `\1`: ", body, flags=re.MULTILINE)
            paragraph = f"*{title}*\n\n" + re.sub(r"^ {4,}", "  ", items, flags=re.MULTILINE)
        elif title in ("Returns", "Yields"):
            paragraph = f"*{title}:* " + inspect.cleandoc(body)
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs).replace("**", "\\*\\*")


def _entry(name, value, level):
    signature = _signature(value)
    shown = f"```python\n{name}{signature}\n```\n\n" if signature else ""
    return f"{'#' * level} {name}\n\n{shown}{_as_markdown(value.__doc__)}\n"


def page():
    parts = [INTRODUCTION]
    for title, objects in sections().items():
        parts.append(f"## {title}\n")
        for name, value in objects.items():
            parts.append(_entry(name, value, 3))
            if inspect.isclass(value):
                parts += [_entry(f"{value.__name__}.{own}", member, 4) for own, member in members(value).items()]
    return "\n".join(parts)
