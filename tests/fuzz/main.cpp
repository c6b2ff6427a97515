// The libFuzzer program. RESPOOL_FUZZ names the target, and the first argument is the folder of its corpus,
// which is given the target's seeds. Without that variable it lists the targets.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "tests/fuzz/targets/target.h"

namespace {

bool (*chosen)(std::string_view input) = nullptr;

void plant_seeds(const respool::fuzz::Target& target, const std::filesystem::path& corpus) {
  for (std::size_t i = 0; i < target.seeds.size(); ++i)
    std::ofstream(corpus / fmt::format("seed-{}", i)) << target.seeds[i];
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* const name = std::getenv("RESPOOL_FUZZ");
  for (const auto& target : respool::fuzz::all_targets()) {
    if (!name) fmt::print("{}\n", target.name);
    if (!name || name != target.name) continue;
    chosen = target.run;
    if (*argc > 1 && std::filesystem::is_directory((*argv)[1])) plant_seeds(target, (*argv)[1]);
    return 0;
  }
  if (name) fmt::print(stderr, "There is no target named {}.\n", name);
  std::exit(name ? 1 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
