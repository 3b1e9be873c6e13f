"""The examples of the README and the docs work. `make docs` checks their links."""

import re
import runpy
from pathlib import Path

import pytest

from nonsmooth.errors import InputError
from nonsmooth.pipeline.config_files import project_config
from nonsmooth.pipeline.plan import Plan
from nonsmooth.project import init

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_examples(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # The padding makes a traceback name the page's own line.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_library_page_has_examples():
    assert ROOT / "docs/library.md" in PAGES


def test_a_broken_example_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nzero = 0\n```\n\nText\n\n```python\n1 / zero\n```\n")
    with pytest.raises(ZeroDivisionError) as caught:
        run_examples(page)
    assert caught.traceback[-1].lineno + 1 == 8


def configs_of(page):
    """The page's YAML blocks that are whole configs. Each may use the entries of earlier ones."""
    blocks = re.findall(r"^```yaml\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S)
    return [block for block in blocks if re.match(r"(#.*\n)*\w+:(\s*#.*)?\n", block)]


def plan_with(configs):
    init(Path())
    files = [Path(f"example_{number}.yaml") for number in range(len(configs))]
    for file, text in zip(files, configs, strict=True):
        file.write_text(text, "utf-8")
    return Plan(project_config([Path()], files, {}))


@pytest.mark.parametrize(
    "page", ["README.md", "config/README.md", "docs/data.md", "docs/experiments.md"]
)
def test_config_examples_pass_the_checks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = configs_of(page)
    assert configs
    for count in range(len(configs)):
        plan_with(configs[: count + 1])


def test_a_broken_config_example_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="nowhere"):
        plan_with(["scenarios:\n  s: {dataset: HandOutlines, models: [nowhere]}\n"])


def test_the_page_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_settings.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run docs/write_settings.py."
