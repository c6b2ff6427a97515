#include "cli/command_line.h"

int main(int argc, char** argv) { return respool::cli::run(argc, argv); }
