"""Makes the wheel out of what Bazel has built, and prints its path. `./dev wheel` runs it."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from pyproject_metadata import StandardMetadata

from package.private_libraries import TOOLCHAIN_LIBRARIES, copy_stripped, make_private, patchelf

BUILT = Path("bazel-bin")
TOOLCHAIN = TOOLCHAIN_LIBRARIES.parent
TAG = "cp311-abi3-manylinux_2_28_x86_64"
OLD_MODULE = "_core.cpython-311-x86_64-linux-gnu.so"

# Each file in the package, where Bazel leaves it, and where it finds its libraries.
BINARIES = [
    ("lib/libplait_runtime.so", "package/lib/libplait_runtime.so", "$ORIGIN"),
    ("lib/libplait.so", "package/lib/libplait.so", "$ORIGIN:$ORIGIN/private"),
    ("bin/plait", "package/bin/plait", "$ORIGIN/../lib"),
    ("_core.abi3.so", "python/_core.so", "$ORIGIN/lib"),
    (OLD_MODULE, f"python/{OLD_MODULE}", "$ORIGIN/lib"),  # Python 3.11 prefers this name.
]
# The toolchain's packages whose code is linked statically or lies in headers.
BUILT_IN = {"cli11", "dlpack", "fmt", "libstdcxx", "libzlib", "lld", "llvmdev", "mlir", "nanobind"}
BUILT_IN |= {"nlohmann_json", "xxhash"}


def add_binaries(package: Path) -> list[str]:
    """Returns the toolchain's shared libraries that went in."""
    for name, built, rpath in BINARIES:
        patchelf(copy_stripped(BUILT / built, package / name), "--set-rpath", rpath)
    return make_private(package / "lib/libplait.so", BUILT / "package/old/libstdc++.so.6")


def add_sources(root: Path, version: str) -> None:
    package = root / "plait"
    links = shutil.ignore_patterns("__pycache__", "_core.so", "lib")
    shutil.copytree("python/plait", package, ignore=links)
    shutil.copy("python/_plait_commands.py", root)
    shutil.copytree("include/plait", package / "include/plait")
    shutil.copytree(TOOLCHAIN / "include/dlpack", package / "include/dlpack")
    for folder in ("cmake", "pkgconfig"):
        for template in filter(Path.is_file, Path("package", folder).rglob("*")):
            target = package / "lib" / template.relative_to("package")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(template.read_text().replace("@VERSION@", version))


def add_licenses(folder: Path, libraries: list[str]) -> None:
    """Conda keeps a package's license where it unpacked the package."""
    for file in (TOOLCHAIN / "conda-meta").glob("*.json"):
        record = json.loads(file.read_text())
        name, files = record["name"], set(record["files"])
        if name in BUILT_IN or any(f"lib/{library}" in files for library in libraries):
            places = [Path(record["link"]["source"], "info/licenses")]
            places.insert(0, TOOLCHAIN / "share/licenses" / name.replace("stdcxx", "stdc++"))
            if not (found := [place for place in places if any(place.glob("*"))]):
                sys.exit(f"conda's cache has lost the license of {name}; remove {TOOLCHAIN}")
            shutil.copytree(found[0], folder / name)
    shutil.copy("third_party/netron.LICENSE", folder)  # Its package comes without one.


def add_metadata(folder: Path, project: StandardMetadata) -> None:
    (folder / "METADATA").write_bytes(bytes(project.as_rfc822()))
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: plait\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    with (folder / "entry_points.txt").open("w") as text:
        for group, entries in {"console_scripts": project.scripts, **project.entrypoints}.items():
            text.write(f"[{group}]\n")
            text.writelines(f"{name} = {target}\n" for name, target in entries.items())


def main(destination: Path) -> None:
    project = StandardMetadata.from_pyproject(tomllib.loads(Path("pyproject.toml").read_text()))
    stem = f"{project.name}-{project.version}"
    destination.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        add_sources(root, str(project.version))
        libraries = add_binaries(root / "plait")
        add_licenses(root / f"{stem}.dist-info/licenses", libraries)
        add_metadata(root / f"{stem}.dist-info", project)
        pack = [sys.executable, "-Im", "wheel", "pack", scratch, "-d", str(destination)]
        subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    print(destination / f"{stem}-{TAG}.whl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
