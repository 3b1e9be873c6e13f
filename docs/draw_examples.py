"""Draw the pictures of examples.md, by running its code in docs/images."""

import re
from contextlib import chdir
from pathlib import Path

DOCS = Path(__file__).resolve().parent

if __name__ == "__main__":
    page = (DOCS / "examples.md").read_text(encoding="utf-8")
    with chdir(DOCS / "images"):
        exec("".join(re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)), {})
