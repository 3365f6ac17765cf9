"""Writes a `.pt2` file as IR text, or else says in another file why not. api/Load.cpp runs it."""

import sys
from pathlib import Path

from plait import _core


def main(archive: str, text: str, complaint: str) -> int:
    try:
        from plait._torch.exported import import_program

        _core.save_program(import_program(archive, None)[0], text)
    except (ModuleNotFoundError, _core.Error) as error:
        Path(complaint).write_text(f"{archive}: {error}", errors="replace")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
