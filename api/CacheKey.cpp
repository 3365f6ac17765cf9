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

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the linker's name.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

/// Of the executable or shared object that this code is in.
std::string_view ownBuildId() {
  const char *start = reinterpret_cast<const char *>(&__ehdr_start);
  const auto *segments = reinterpret_cast<const Elf64_Phdr *>(start + __ehdr_start.e_phoff);
  for (const Elf64_Phdr &segment : std::span(segments, __ehdr_start.e_phnum))
    if (segment.p_type == PT_NOTE) // Notes are in the first pages, which are mapped as in the file.
      if (std::string_view id = findBuildId(start + segment.p_offset, segment.p_filesz);
          !id.empty())
        return id;
  return {};
}

std::string describeFully(const Target &target) {
  // A new field stops this from compiling until it is in the key.
  const auto &[device, precision, isa, otherIsas, isNative, vectorBytes, vectorRegisters, l2Bytes,
               computeCapability, multiprocessors] = target;
  return fmt::format("{} {}",
                     std::tuple(fmt::underlying(device), precision, isa, otherIsas, vectorBytes,
                                vectorRegisters, l2Bytes, computeCapability, multiprocessors),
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
