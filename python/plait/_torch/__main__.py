"""Writes a `.pt2` file as IR text. The `plait` command runs this, and then reads the text."""

import sys

from plait import _core


def main(source: str, destination: str) -> None:
    try:
        from plait._torch import exported
    except ModuleNotFoundError as error:
        sys.exit(f"a .pt2 file needs PyTorch: {error}")
    try:
        _core.save_program(exported.import_program(source, None)[0], destination)
    except _core.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
