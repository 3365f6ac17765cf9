"""What pip calls to install Plait from its source."""

import subprocess
import tarfile
import tomllib
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    is_throwaway = not Path("bazel-bin").exists()
    try:
        made = subprocess.check_output(["./dev", "wheel", Path(wheel_directory).absolute()])
    finally:
        if is_throwaway:  # Bazel's server and outputs would outlive pip's copy of the source.
            subprocess.run(["./dev", "bazel", "clean", "--expunge"], check=False)
    return Path(made.decode().splitlines()[-1]).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    stem = f"{project['name']}-{project['version']}"
    files = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")[:-1]
    summary = Path(sdist_directory, "PKG-INFO")
    summary.write_text(
        f"Metadata-Version: 2.2\nName: {project['name']}\nVersion: {project['version']}\n"
        "Dynamic: Requires-Dist\n"
    )
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
        for file in files:
            archive.add(file, f"{stem}/{file}")
        archive.add(summary, f"{stem}/PKG-INFO")
    summary.unlink()
    return f"{stem}.tar.gz"
