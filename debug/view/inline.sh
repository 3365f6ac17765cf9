#!/usr/bin/env bash
# Usage: inline.sh PAGE ASSET...
# Prints the page with its style sheets and modules inside it. Modules import each other by file name.
set -euo pipefail

assets() {
  local file imports=()
  for file in "$@"; do
    case $file in
      *.css) echo "<link rel=\"stylesheet\" href=\"data:text/css;base64,$(base64 -w0 "$file")\">" ;;
      *.js) imports+=("\"${file##*/}\": \"data:text/javascript;base64,$(base64 -w0 "$file")\"") ;;
    esac
  done
  local IFS=,
  echo "<script type=\"importmap\">{\"imports\": {${imports[*]}}}</script>"
}

assets "${@:2}" | sed '/<!-- ASSETS -->/r /dev/stdin' "$1"
