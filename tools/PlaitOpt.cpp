#include "tools/cli/Opt.h"

int main(int argc, char **argv) { return plait::runOpt(argc, argv); }
