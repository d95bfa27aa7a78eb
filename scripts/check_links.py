"""Checks that Markdown links lead to files and headings that exist, and that the README leads to
every page of docs/.  Links to other sites are not followed.

usage: check_links.py PAGE...
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)


def prose(page: Path) -> str:
    """The page with its code blocks blanked, line for line."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to its headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def links(page: Path) -> Iterator[tuple[int, Path, str]]:
    """The line, the file and the anchor of each link within the repository."""
    for number, line in enumerate(prose(page).splitlines(), 1):
        for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", line)):
            file, _, anchor = target.partition("#")
            if ":" not in file:
                yield number, page.parent / file if file else page, anchor


def faults(page: Path) -> Iterator[str]:
    for number, file, anchor in links(page):
        if not file.exists():
            yield f"{page}:{number}: there is no {file}"
        elif anchor and anchor not in anchors(file):
            yield f"{page}:{number}: {file} has no heading #{anchor}"
    if page.parent == Path("docs") and all(page != file for _, file, _ in links(Path("README.md"))):
        yield f"{page}: the README does not link to it"


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in sys.argv[1:] for fault in faults(Path(page))) or None)
