// Drives LLVM and lld.
#pragma once

#include "codegen/Backend.h"

#include "llvm/IR/Module.h"

namespace llvm {
class TargetMachine;
}

namespace plait {

/// An LLVM module with a context and target machine of its own, so that each can be on a thread.
class Unit {
public:
  /// `name` is the stem of the files that an observer is given. Code is for the target's CPU or for
  /// its GPU, as `device` says.
  Unit(const std::string &name, const Target &target, Device device);
  ~Unit();

  llvm::Module &module() { return *contents; }
  llvm::LLVMContext &context() { return owner; }

  /// Optimizes the module. Returns an ELF object for a CPU, and PTX for a GPU.
  std::string compile(const CodeObserver &observer);

private:
  Device device;
  llvm::LLVMContext owner;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> contents;
  std::string tuning;
};

/// Adds a function that returns `result`, or nothing.
llvm::Function *addFunction(llvm::Module &module, const llvm::Twine &name,
                            llvm::ArrayRef<llvm::Type *> parameters, llvm::Type *result = nullptr);

/// Links ELF objects into a shared object.
std::string linkSharedObject(llvm::ArrayRef<std::string> objects);

} // namespace plait
