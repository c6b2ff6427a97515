#include <fmt/core.h>

#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"

namespace respool::cli {

Result<> compact(const ClientArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(patient(arguments)));
  RESPOOL_TRY(sizes, target.client().json({"POST", "/respool/compact", "{}"}));
  if (arguments.json) {
    print_json(sizes);
  } else {
    print(fmt::format("Compacted from {} to {} bytes.\n", to_text(member(sizes, "bytes_before")),
                      to_text(member(sizes, "bytes_after"))));
  }
  return {};
}

}  // namespace respool::cli
