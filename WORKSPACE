workspace(name = "plait")

load("//third_party:nanobind.bzl", "nanobind", "python_3_11")
load("//third_party:netron.bzl", "netron")
load("//third_party:toolchain.bzl", "conda_toolchain")

conda_toolchain(name = "toolchain")

nanobind(name = "nanobind")

netron(name = "netron")

register_toolchains("//third_party/aarch64:toolchain")

python_3_11(name = "python_3_11")

# Bazel would download these rule sets, though a C++ build needs only the native rules.
[
    local_repository(
        name = name,
        path = "third_party/empty_rules",
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_java",
        "rules_python",
    ]
]
