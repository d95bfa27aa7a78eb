"""Checks that includes point down the table of folders in docs/architecture.md.

usage: check_includes.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path("docs/architecture.md").read_text(encoding="utf-8")
LAYERS = re.findall(r"^\| `(src/\w+|kernels)` \|", TABLE, re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')

# Nothing that parses a model or a user's text is linked into the server.
IN_SERVER = ["src/pg", "src/wire", "src/base"]


def layer_of(path: str) -> str | None:
    return next((layer for layer in LAYERS if path.startswith(f"{layer}/")), None)


def fault_of(layer: str, header: str) -> str | None:
    target = layer_of(header) or layer_of(f"src/{header}")
    if header.startswith(("../", "test/")):
        return "is not named from src/ or kernels/"
    if header == "postgres.h" and layer != "src/pg":
        return "is for src/pg alone"
    if target is None:
        return None
    if LAYERS.index(target) < LAYERS.index(layer):
        return f"is above {layer}"
    if layer == "src/pg" and target not in IN_SERVER:
        return "must stay out of the server"
    return None


def faults(path: str) -> Iterator[str]:
    layer = layer_of(path)
    if layer is None:
        yield f"{path}: its folder is not in docs/architecture.md"
        return
    for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1):
        if (include := INCLUDE.match(line)) and (fault := fault_of(layer, include[1])):
            yield f"{path}:{number}: {include[1]} {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or None)
