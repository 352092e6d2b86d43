"""How long `agentleak scan` takes on real source, beside Python's own parser on the same files.

python benchmarks/scan.py [FOLDER...]    the default is the installed frameworks' own source
"""

import ast
import importlib.util
import subprocess
import sys
import time
from pathlib import Path

PACKAGES = ("crewai", "langchain_core", "autogen")


def main() -> None:
    installed = (Path(importlib.util.find_spec(name).origin).parent for name in PACKAGES)
    print(f"{'source':20} {'lines':>8} {'ast.parse':>10} {'scan':>8}")
    for folder in [*map(Path, sys.argv[1:])] or installed:
        sources = [file.read_bytes() for file in folder.rglob("*.py") if "templates" not in file.parts]
        started = time.perf_counter()
        for source in sources:
            ast.parse(source)
        parsed = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "agentleak_runtime", "scan", folder], check=True, capture_output=True
        )
        lines = sum(source.count(b"\n") for source in sources)
        print(f"{folder.name:20} {lines:8,} {parsed - started:9.1f}s {time.perf_counter() - parsed:7.1f}s")


if __name__ == "__main__":
    main()
