"""Draw the pictures of the named pages, or of all, by running their code in docs/images."""

import re
import sys
from contextlib import chdir
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PAGES = ("examples.md", "approximation.md", "networks.md")

if __name__ == "__main__":
    for name in sys.argv[1:] or PAGES:
        page = (DOCS / name).read_text(encoding="utf-8")
        blocks = re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
        with chdir(DOCS / "images"):
            exec("".join(blocks), {})
