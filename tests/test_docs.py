"""The manual's examples run, its commands exist, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from agenttrace.analyzers.engine import active_rules
from agenttrace.cli import main
from agenttrace.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in fenced if language in languages]


def pages_with(*languages):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *languages)], ids=lambda p: p.name)


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run(["agenttrace", "demo"], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
    return folder


@pages_with("python", "sh")
def test_examples_run(page, after_demo, tmp_path):
    shutil.copytree(after_demo, tmp_path, dirs_exist_ok=True)
    for language, code in blocks(page, "python", "sh"):
        command = [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pages_with("console")
def test_commands_that_cannot_run_here_have_real_options(page):
    script = "\n".join(code for _, code in blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^\$ (?:\w+=\S+ +)*agenttrace ([^|>&\n]*)", script, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        command = main.get_command(click.Context(main), name)
        assert command, line
        known = {
            flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        own = words[: words.index("--")] if "--" in words else words
        assert {word.partition("=")[0] for word in own if re.match(r"--?[a-z]", word)} <= known, line


@pages_with("toml")
def test_settings_examples_are_valid(page):
    for _, code in blocks(page, "toml"):
        document = tomllib.loads(code)
        if "project" not in document:
            assert active_rules(Settings.model_validate(document.get("tool", {}).get("agenttrace", document)))


def test_links_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
