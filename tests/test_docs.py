"""The manual's examples run, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.utils.text import slugify

from tests.services import ROOT, Install, need

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def part_of(whole, shown):
    """As much of a reply as the page shows."""
    if isinstance(shown, dict):
        return {key: part_of(whole[key], value) for key, value in shown.items()}
    if isinstance(shown, list):
        return [part_of(*pair) for pair in zip(whole, shown, strict=True)]
    return whole


@pytest.mark.install
def test_the_api_examples_give_the_replies_shown(tmp_path):
    need("curl")
    script, replies = ["set -e"], []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL):
        if language == "json":
            replies.append(json.loads(code))
            script[-1] = f"{{ {script[-1]} }} > reply-{len(replies)}"
        else:
            script.append(f"python <<'END'\n{code}END\n" if language == "python" else code)
    with Install(tmp_path) as install:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        commands = "\n".join(script).replace("http://127.0.0.1:8000", install.serve().url)
        subprocess.run(
            ["bash", "-c", commands], env=install.env | {"PATH": path}, cwd=tmp_path, check=True, timeout=300
        )
    assert replies
    for number, shown in enumerate(replies, 1):
        assert part_of(json.loads((tmp_path / f"reply-{number}").read_text()), shown) == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in map(slugify, re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE))
    folders = "assay|accounts|monitoring|reports|operations|tests|benchmarks|docs|deploy"
    assert [
        name for name in re.findall(rf"`((?:{folders})/[\w/-]+\.\w+)`", text) if not (ROOT / name).exists()
    ] == []
