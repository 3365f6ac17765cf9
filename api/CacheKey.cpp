#include "api/CacheKey.h"

#include "runtime/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"
#include "llvm/TargetParser/Host.h"

#include <fmt/ranges.h>
#include <link.h>

namespace plait {
namespace {

/// The build id among the notes of a segment, or nothing.
std::string_view findBuildId(const char *notes, size_t bytes) {
  for (const char *end = notes + bytes; notes < end;) {
    const auto &note = *reinterpret_cast<const Elf64_Nhdr *>(notes);
    const char *contents = notes + sizeof(note) + llvm::alignTo(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID)
      return {contents, note.n_descsz};
    notes = contents + llvm::alignTo(note.n_descsz, 4);
  }
  return {};
}

/// Of the executable or shared object that this code is in.
std::string_view ownBuildId() {
  auto search = [](dl_phdr_info *object, size_t, void *result) -> int {
    std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    auto holdsThisCode = [&](const Elf64_Phdr &segment) {
      uintptr_t place = reinterpret_cast<uintptr_t>(findBuildId) - object->dlpi_addr;
      return place - segment.p_vaddr < segment.p_memsz;
    };
    if (llvm::none_of(segments, holdsThisCode))
      return false;
    auto &id = *static_cast<std::string_view *>(result);
    for (const Elf64_Phdr &segment : segments)
      if (segment.p_type == PT_NOTE && id.empty()) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        id = findBuildId(reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr),
                         segment.p_memsz);
    return true;
  };
  std::string_view id;
  dl_iterate_phdr(search, &id);
  return id;
}

std::string describeFully(const Target &target) {
  // A new field stops this from compiling until it is in the key.
  const auto &[device, precision, isa, otherIsas, isNative, vectorBytes, vectorRegisters, l2Bytes,
               hasByteDot, computeCapability, multiprocessors] = target;
  return fmt::format("{} {}",
                     std::tuple(fmt::underlying(device), precision, isa, otherIsas, vectorBytes,
                                vectorRegisters, l2Bytes, hasByteDot, computeCapability,
                                multiprocessors),
                     isNative ? llvm::sys::getHostCPUName().str() : "");
}

std::string describeWeights(const Program &program) {
  std::string text = program.sources.graphDigest;
  Parameters inCode = program.parameters;
  for (const auto &[name, dtype, sizes, role, elements, uses] : program.sources.all) {
    text += fmt::format("{:?} {} {} {} {} {}\n", name, dtype, sizes, fmt::underlying(role),
                        digestOf(elements), uses);
    if (role == SourceWeight::Role::Replaceable)
      inCode.erase(name);
  }
  for (const auto &[key, tensor] : inCode)
    text += fmt::format("{:?} {}\n", key, digestOf(asChars(tensor.bytes())));
  return text;
}

} // namespace

std::string digestOf(std::string_view text) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(text));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> cacheKey(const Program &program, const Target &target) {
  if (ownBuildId().empty())
    return std::nullopt;
  std::string text = fmt::format("{}\n{}\n{}", digestOf(ownBuildId()), describeFully(target),
                                 describeWeights(program));
  llvm::raw_string_ostream stream(text);
  // Locations count, since the messages of the compiled code quote them.
  program.module.get().print(stream, mlir::OpPrintingFlags().enableDebugInfo().assumeVerified());
  return digestOf(text);
}

} // namespace plait
