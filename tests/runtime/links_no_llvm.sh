#!/usr/bin/env bash
# Usage: links_no_llvm.sh RUNTIME_USER COMPILER   The compiler shows that the search can succeed.
mentions_llvm() { grep -qaE '_ZN4(llvm|mlir)|lib(LLVM|MLIR)' "$1"; }
grep -qa _ZN5plait7Context "$1" && mentions_llvm "$2" && ! mentions_llvm "$1"
