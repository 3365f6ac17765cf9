"""Carries the shared libraries that the toolchain has no static form of: ONNX, protobuf and so on.

The loader binds a symbol to the first library in the process that has its name, so a protobuf of
the host's would take over the calls of ours, or ours those of a library that is loaded later.
Therefore each copy gets a name of Plait's own, and so does every symbol that it defines.

The copies also want a few functions of a newer libstdc++ than old systems have. Those go into one
more private library, which leaves the process with a single C++ runtime: the system's.
"""

import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from elftools.elf.elffile import ELFFile

PREFIX = "plait_private_"
CXX = "libstdc++.so.6"
SYSTEM = {
    CXX, "libgcc_s.so.1", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1",
    "ld-linux-x86-64.so.2",
}  # fmt: skip
TOOLCHAIN_LIBRARIES = Path(os.environ["PLAIT_TOOLCHAIN"], "lib")


@dataclass
class Linkage:
    needed: list[str]
    defined: set[str]
    undefined: set[str]


def linkage_of(file: Path) -> Linkage:
    def symbols(kind: str) -> set[str]:
        table = subprocess.check_output(["llvm-nm", "-DP", kind, file], text=True)
        rows = [line.split() for line in table.splitlines()]
        return {row[0].split("@")[0] for row in rows if row[1] != "A"}  # That would be a version.

    with file.open("rb") as stream:
        tags = ELFFile(stream).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        needed = [tag.needed for tag in tags]
    return Linkage(needed, symbols("--defined-only"), symbols("--undefined-only"))


def copy_stripped(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["llvm-strip", "--strip-unneeded", source, "-o", target], check=True)
    target.chmod(0o755)
    return target


def patchelf(file: Path, *options: str | Path) -> None:
    subprocess.run(["patchelf", *options, file], check=True)


def private_name(library: str) -> str:
    return f"lib{PREFIX}{library.removeprefix('lib')}"


def overwrite_new_versions(elf: ELFFile, old_versions: set[str]) -> set[int]:
    """Turns each request for a later libstdc++ into a repeat of an old one. Gives their numbers."""
    needs, numbers = elf.get_section_by_name(".gnu.version_r"), set()
    offset = needs["sh_offset"]
    for need, listed in needs.iter_versions():
        entries, place = list(listed), offset + need["vn_aux"]
        for entry in entries:
            if need.name == CXX and entry.name not in old_versions:
                old = next(each for each in entries if each.name in old_versions)
                numbers.add(entry["vna_other"])
                fields = old["vna_hash"], 0, entry["vna_other"], old["vna_name"]
                elf.stream.seek(place)
                elf.stream.write(struct.pack("<IHHI", *fields))
            place += entry["vna_next"]
        offset += need["vn_next"]
    return numbers


def drop_new_versions(file: Path, old_versions: set[str]) -> set[str]:
    """Stops `file` from asking for a later libstdc++. Returns the symbols that it wanted."""
    with file.open("r+b") as stream:
        elf = ELFFile(stream)
        if not elf.has_section(".gnu.version_r"):
            return set()
        dropped = overwrite_new_versions(elf, old_versions)
        versions = struct.iter_unpack("<H", elf.get_section_by_name(".gnu.version").data())
        symbols = elf.get_section_by_name(".dynsym")
        names = {symbols.get_symbol(i).name for i, (n,) in enumerate(versions) if n in dropped}
    if names:
        patchelf(file, *(word for name in names for word in ("--clear-symbol-version", name)))
    return names


def link_new_functions(names: set[str], old_cxx: Path, target: Path) -> None:
    """Makes a library of these functions from the toolchain's static libstdc++."""
    with NamedTemporaryFile("w") as script:
        script.write(f"{{ global: {' '.join(f'{name};' for name in sorted(names))} local: *; }};")
        script.flush()
        flags = [f"-Wl,--version-script={script.name},--gc-sections,--as-needed,-z,defs,-s"]
        flags += [f"-Wl,-u,{name}" for name in sorted(names)]
        libraries = [str(old_cxx), "-l:libstdc++.a", "-lpthread"]
        command = ["clang++", "-shared", "-fuse-ld=lld", *flags, *libraries, "-o", str(target)]
        subprocess.run(command, check=True)


def copy_dependencies(library: Path, folder: Path) -> dict[str, Path]:
    """All that `library` needs from the toolchain, by its old name."""
    copies: dict[str, Path] = {}
    files = [library]
    for file in files:  # The list grows.
        for name in linkage_of(file).needed:
            if name not in SYSTEM and name not in copies and not name.startswith("libplait"):
                copies[name] = folder / private_name(name)
                files.append(copy_stripped(TOOLCHAIN_LIBRARIES / name, copies[name]))
    return copies


def make_private(library: Path, old_cxx: Path) -> list[str]:
    """Puts what `library` needs into the folder `private` beside it. Returns their old names."""
    folder = library.with_name("private")
    copies = copy_dependencies(library, folder)
    with old_cxx.open("rb") as stream:
        definitions = ELFFile(stream).get_section_by_name(".gnu.version_d").iter_versions()
        old_versions = {next(names).name for _, names in definitions}
    missing = {file: drop_new_versions(file, old_versions) for file in copies.values()}
    supplement = folder / private_name("libcxx.so")
    link_new_functions(set().union(*missing.values()), old_cxx, supplement)

    linkages = {file: linkage_of(file) for file in [*copies.values(), supplement]}
    hidden = set().union(*(each.defined for each in linkages.values()))
    hidden -= linkage_of(old_cxx).defined  # Instances of templates that the system has too.
    for file, linkage in linkages.items():
        rename(file, linkage, hidden, copies)
        patchelf(file, "--set-soname", file.name, "--set-rpath", "$ORIGIN")
        if missing.get(file):
            patchelf(file, "--add-needed", supplement.name)
    rename(library, linkage_of(library), hidden, copies)
    return list(copies)


def rename(file: Path, linkage: Linkage, hidden: set[str], copies: dict[str, Path]) -> None:
    with NamedTemporaryFile("w") as table:
        for name in sorted(hidden & (linkage.defined | linkage.undefined)):
            table.write(f"{name} {PREFIX}{name}\n")
        table.flush()
        patchelf(file, "--rename-dynamic-symbols", table.name)
    pairs = [("--replace-needed", old, copies[old].name) for old in linkage.needed if old in copies]
    if pairs:
        patchelf(file, *(word for pair in pairs for word in pair))
