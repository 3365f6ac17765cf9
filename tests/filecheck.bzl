"""Tests that pipe a tool's output through FileCheck."""

def filecheck_tests(srcs):
    """Makes a test of each file. Its `// RUN:` lines are shell commands, where %s is the file."""
    tools = ["//tools:plait-opt", "@toolchain//:libexec/llvm/FileCheck", "@toolchain//:libexec/llvm/not"]
    for src in srcs:
        native.sh_test(
            name = src.removesuffix(".mlir"),
            size = "small",
            srcs = ["//tests:filecheck.sh"],
            args = ["$(rootpath {})".format(path) for path in [src] + tools],
            data = [src] + tools,
        )
