#include "codegen/Llvm.h"
#include "support/Error.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>
#include <mutex>

LLD_HAS_DRIVER(elf)

// lld initializes every target that LLVM was built with, though only link-time optimization would
// use them. Empty definitions keep 60 MB of unused back ends out of the compiler.
// NOLINTBEGIN
#define PLAIT_OMIT(Name)                                                                           \
  extern "C" void LLVMInitialize##Name##TargetInfo() {}                                            \
  extern "C" void LLVMInitialize##Name##Target() {}                                                \
  extern "C" void LLVMInitialize##Name##TargetMC() {}                                              \
  extern "C" void LLVMInitialize##Name##AsmPrinter() {}                                            \
  extern "C" void LLVMInitialize##Name##AsmParser() {}
PLAIT_OMIT(AMDGPU)
PLAIT_OMIT(ARM)
PLAIT_OMIT(AVR)
PLAIT_OMIT(BPF)
PLAIT_OMIT(Hexagon)
PLAIT_OMIT(Lanai)
PLAIT_OMIT(LoongArch)
PLAIT_OMIT(Mips)
PLAIT_OMIT(MSP430)
PLAIT_OMIT(PowerPC)
PLAIT_OMIT(RISCV)
PLAIT_OMIT(Sparc)
PLAIT_OMIT(SPIRV)
PLAIT_OMIT(SystemZ)
PLAIT_OMIT(VE)
PLAIT_OMIT(WebAssembly)
PLAIT_OMIT(XCore)
#undef PLAIT_OMIT
// NOLINTEND

namespace plait {
namespace {

void check(std::error_code error, const std::string &path) {
  if (error)
    throw Error("cannot use the temporary file {}: {}", path, error.message());
}

} // namespace

std::string linkSharedObject(llvm::ArrayRef<std::string> objects) {
  llvm::SmallString<128> folder;
  check(llvm::sys::fs::createUniqueDirectory("plait", folder), "for linking");
  auto removeFolder =
      llvm::make_scope_exit([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });

  std::string output = fmt::format("{}/model.so", folder.c_str());
  std::vector<std::string> words{"ld.lld",      "-shared", "-Bsymbolic", "--no-undefined",
                                 "--threads=1", "-o",      output};
  for (auto [number, object] : llvm::enumerate(objects)) {
    const std::string &path = words.emplace_back(fmt::format("{}/{}.o", folder.c_str(), number));
    check(llvm::errorToErrorCode(llvm::writeToOutput(path,
                                                     [&](llvm::raw_ostream &stream) {
                                                       stream << object;
                                                       return llvm::Error::success();
                                                     })),
          path);
  }

  static std::mutex linker; // lld keeps its state in globals.
  std::scoped_lock lock(linker);
  std::string log;
  llvm::raw_string_ostream stream(log);
  auto arguments = llvm::map_to_vector(words, [](const std::string &word) { return word.c_str(); });
  if (lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw Error("linking failed: {}", log);
  auto linked = llvm::MemoryBuffer::getFile(output);
  check(linked.getError(), output);
  return (*linked)->getBuffer().str();
}

} // namespace plait
