"""The manual as a site: `make docs`.

The source is the repository's root, so a relative link means the same here as in a checkout.
The pages are plain Markdown, and the build fetches nothing.
"""

import re
from pathlib import Path

from pygments.lexers import PythonLexer, TextLexer

import nonsmooth

project = "nonsmooth"
release = nonsmooth.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md", "config/README.md", "data/README.md", "results/README.md"]
exclude_patterns = [".*", "site"]  # Spares the walk through .venv.
myst_heading_anchors = 4  # Named as GitHub names them.
smartquotes = False  # It would turn an option's two hyphens into a dash.

default_role = "literal"  # One backtick marks code in a docstring, as in Markdown.
autodoc_typehints = "none"  # The docstrings give the types, in words.
autodoc_member_order = "bysource"
numpydoc_show_class_members = False  # Each entry of the reference names its public members.
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"nonsmooth {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["manual.css"]


def add_sidebar(app, docname, source):
    """Each section of the front page becomes a section of the sidebar, with the pages it lists."""
    if docname != root_doc:
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = re.findall(r"^- \[(.+?)\]\((\S+)\.md\)", section, re.MULTILINE)
        entries = "".join(f"{title} <{path}>\n" for title, path in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def add_entrance(app, error):
    """The front page lies in docs/, but a web server looks for one at the top."""
    if error is None:
        page = f'<!DOCTYPE html><meta http-equiv="refresh" content="0; url={root_doc}.html">\n'
        Path(app.outdir, "index.html").write_text(page, encoding="utf-8")


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.add_lexer("snakemake", PythonLexer)
    app.connect("source-read", add_sidebar)
    app.connect("build-finished", add_entrance)
