#pragma once

namespace respool::cli {

/// Runs the subcommand that the arguments name. Returns 0, 1 if it failed, or 2 for a wrong command line.
int run(int argc, char** argv);

}  // namespace respool::cli
