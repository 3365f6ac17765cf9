#include "tools/cli/Cli.h"

int main(int argc, char **argv) { return plait::runCli(argc, argv); }
