"""The public functions' docstrings, and the page that is made of them. ACL_REF_REFRESH_DOCS=1 rewrites the page."""

import inspect
import os
import re
from pathlib import Path

import pytest

from . import api_reference

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
FUNCTIONS = {
    name: value
    for objects in api_reference.sections().values()
    for name, value in objects.items()
    if not inspect.isclass(value)
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_parameters_and_its_result(name):
    function = FUNCTIONS[name]
    documented = re.findall(r"^    \**(\w+): ", inspect.getdoc(function), re.MULTILINE)
    assert [p.name for p in api_reference.parameters(function) if p.name not in documented] == []
    assert re.search("^(Returns|Yields|Raises):", inspect.getdoc(function), re.MULTILINE)
    assert len(str(inspect.signature(function))) < 400


def test_the_page_is_current():
    if os.environ.get("ACL_REF_REFRESH_DOCS"):
        PAGE.write_text(api_reference.page(), encoding="utf-8")
    assert PAGE.read_text(encoding="utf-8") == api_reference.page()
