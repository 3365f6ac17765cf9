#!/usr/bin/env bash
# Usage: filecheck.sh FILE TOOL...   Runs the `// RUN:` lines of FILE with the tools on PATH.
set -euo pipefail
for tool in "${@:2}"; do PATH=$PWD/$(dirname "$tool"):$PATH; done
commands=$(sed -n "s|^// RUN: ||p" "$1")
[[ -n $commands ]] || { echo "$1 has no RUN line" >&2; exit 1; }
bash -euxo pipefail -c "${commands//%s/$1}"
