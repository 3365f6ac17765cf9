#!/bin/bash
# The training example starts with a large loss and ends with a small one.
set -euo pipefail
"$1" | awk '{ print; last = $NF } NR == 1 { first = $NF } END { exit !(first > 0.1 && last ~ /^0\.00/) }'
