"""Sphinx's settings for the manual as a searchable site, with an API reference from the docstrings.

From the repository's root, with the extra `docs`: `sphinx-build -c docs . build/site`.
"""

import inspect
import shutil
from pathlib import Path

import dmmkit

project = "dmmkit"
release = dmmkit.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "benchmarks/**"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"  # The docstrings give each type in words.
napoleon_use_param = napoleon_use_rtype = False  # Those words are prose, and not names to link.
suppress_warnings = ["misc.highlighting_failure"]  # An example file begins with its name.

# The README's tables are the contents on a code host, and this is the site's side bar.
CONTENTS = {
    "Guides": ["docs/guide/*"],
    "Reference": ["docs/reference/*", "docs/api"],
    "Results": ["docs/papers", "docs/papers/*", "benchmarks/README", "benchmarks/results/*"],
    "The project": ["CHANGELOG", "docs/architecture"],
}


def add_contents(app, name, source):
    if name == root_doc:
        for caption, pages in CONTENTS.items():
            options = [":hidden:", ":glob:", f":caption: {caption}"]
            source[0] += "\n".join(["\n```{toctree}", *options, *pages, "```\n"])


def finish_site(app, error):
    """Open on the README, and bring along the pictures that pages show by HTML."""
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))
        gallery = Path("docs", "gallery")
        shutil.copytree(app.srcdir / gallery, app.outdir / gallery, dirs_exist_ok=True)


def skip_internal(app, kind, name, member, skip, options):
    """Leave out the methods that only dmmkit's own packages call."""
    return True if (inspect.getdoc(member) or "").startswith("Internal:") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_internal)
    app.connect("source-read", add_contents)
    app.connect("build-finished", finish_site)
