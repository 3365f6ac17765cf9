// The `plait` tool with the emulator for a GPU. Every model needs `--target cuda`.
#include "tests/gpu/Emulator.h"
#include "tools/cli/Cli.h"

int main(int argc, char **argv) {
  using namespace plait;
  return runCli(argc, argv, {emulator::kernelBackend(), emulator::createBackend});
}
