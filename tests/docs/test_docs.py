"""Runs every `console` and `pycon` block of the docs. ACL_REF_REFRESH_DOCS=1 rewrites the console blocks' output."""

import doctest
import os
import re
import subprocess
from pathlib import Path

import pytest

from acl_ref.diagnosis.catalogue import defects_of, mistakes_of
from acl_ref.operators import OPERATORS
from acl_ref.targets import TARGETS

ROOT = Path(__file__).parents[2]
every_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)


@every_page
def test_printed_output_is_current(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)

    def rerun(block):
        text = ""
        for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", block[1], re.MULTILINE):
            done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
            text += f"$ {command}\n{done.stdout}{done.stderr}"
        return f"```console\n{text}```"

    text = page.read_text(encoding="utf-8")
    if re.search(r"--against|runtime_dumps|acl_ref.backends import", text):
        pytest.importorskip("ai_edge_litert")
    if ">>> import torch" in text:
        pytest.importorskip("torch")
    for name, content in re.findall(r"`(\S+\.json)`:\n\n```json\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content, encoding="utf-8")
    current = re.sub(r"```console\n(.*?)```", rerun, text, flags=re.DOTALL)
    if os.environ.get("ACL_REF_REFRESH_DOCS"):
        page.write_text(text := current, encoding="utf-8")
    assert text == current
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_operator_cause_and_defect_is_documented():
    for page, names in (
        ("operators", OPERATORS),
        ("causes", {cause.name for operator in OPERATORS for cause in mistakes_of(operator)}),
        ("defects", {cause.name for target in TARGETS for cause in defects_of(target)}),
    ):
        text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}" not in text] == []


def test_the_functions_that_the_walk_through_names_are_where_it_says():
    page = (ROOT / "docs" / "one-call.md").read_text(encoding="utf-8")
    places = re.findall(r"`(\w+)`\s+in\s+`(acl_ref/[\w/]+\.py)`", page)
    assert len(places) > 10
    for name, path in places:
        assert re.search(rf"^(def )?{name}\b", (ROOT / path).read_text(encoding="utf-8"), re.MULTILINE), (name, path)
