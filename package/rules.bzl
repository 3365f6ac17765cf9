"""Divides the build's code among shared libraries, so that a process has each part once."""

def _is_among(owner, parts):
    label = "{}//{}:{}".format("@" + owner.repo_name if owner.repo_name else "", owner.package, owner.name)
    return any([label == part or label.startswith((part + "/", part + ":")) for part in parts])

def _code(ctx):
    objects, flags, files = [], [], []
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.of])
    for linked in merged.linking_context.linker_inputs.to_list():
        if _is_among(linked.owner, ctx.attr.parts):
            objects += [each for library in linked.libraries for each in library.pic_objects or []]
            flags += linked.user_link_flags
            files += linked.additional_inputs

    # The linker takes a symbol from the first library that has it.
    paths = [each.path for each in objects + ctx.files.shared]
    linked = cc_common.create_linker_input(
        owner = ctx.label,
        user_link_flags = ["-Wl,--as-needed"] + paths + ["-lstdc++", "-l:libstdc++.a", "-lpthread"] + flags,
        additional_inputs = depset(objects + files + ctx.files.shared),
    )
    return CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linked])))

def _choose_python(_, attr):
    return {"//third_party:python": attr.python}

_code_rule = rule(
    implementation = _code,
    attrs = {
        "of": attr.label_list(cfg = transition(
            implementation = _choose_python,
            inputs = [],
            outputs = ["//third_party:python"],
        )),
        "parts": attr.string_list(),
        "python": attr.string(),
        "shared": attr.label_list(allow_files = True),
    },
)

def portable_binary(name, of, parts, uses = [], rpath = None, exports = None, linkopts = [], python = "stable", **common):
    """Links a shared library or a program that needs no newer C++ library than manylinux_2_28's.

    What that library lacks comes from the toolchain's static one, as in Red Hat's toolsets.

    Args:
      name: The file to make.
      of: The targets among whose dependencies to look for code.
      parts: The folders and repositories whose code, all of it, goes in.
      uses: The shared libraries that have the rest.
      rpath: Where those lie, relative to this file.
      exports: For a shared library, its version script.
      linkopts: More flags.
      python: "stable" for the stable ABI, or "3.11".
      **common: What any rule takes.
    """
    old_cxx = select({
        "@platforms//cpu:x86_64": ["@toolchain//:old/libstdc++.so.6"],
        "//conditions:default": [],
    })
    _code_rule(name = name + ".code", of = of, parts = parts, shared = uses + old_cxx, python = python, **common)
    flags = ["-Wl,--allow-shlib-undefined,--build-id"] + linkopts
    inputs = [exports] if exports else []
    if "//ir" not in parts:
        inputs.append("//package:without_mlir.lds")
        flags.append("-Wl,-T,$(location //package:without_mlir.lds)")
    if rpath:
        flags.append("-Wl,-rpath,$$ORIGIN/" + rpath)
    if exports:
        flags.append("-Wl,-Bsymbolic-functions,--version-script=$(location {})".format(exports))
        flags.append("-Wl,-soname," + name.split("/")[-1])
    native.cc_binary(
        name = name,
        additional_linker_inputs = inputs,
        linkopts = flags,
        linkshared = bool(exports),
        visibility = ["//visibility:public"],
        deps = [name + ".code"],
        **common
    )
