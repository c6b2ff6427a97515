#include <algorithm>

#include <fmt/format.h>

#include "cli/memory.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "events/limits.h"
#include "memory/facts/edits.h"

namespace respool::cli {
namespace {

/// `part` is a memory, a page, or a list of either.
void gather_memories(Json part, Json& all) {
  if (part.is_array()) {
    for (Json& element : part) gather_memories(std::move(element), all);
    return;
  }
  const char* key = part.contains("memories") ? "memories" : "results";
  if (part.contains(key) && part.contains("next")) all["has_more"] = !part["next"].is_null();
  for (const Json& relation : part.contains(key) ? member(part, "relations") : Json())
    all["relations"].push_back(relation);
  Json& memories = part.contains(key) ? part[key] : part;
  if (!memories.is_array()) return all["results"].push_back(std::move(memories));
  for (Json& memory : memories) all["results"].push_back(std::move(memory));
}

/// {"results", "relations"} of the whole file, and "has_more" if its last page says whether another follows.
Result<Json> memories_in(std::string_view text) {
  Json all = {{"results", Json::array()}, {"relations", Json::array()}};
  Result<Json> whole = parse_json(text);
  if (whole) gather_memories(std::move(*whole), all);
  for (std::size_t number = 1; !whole && !text.empty(); ++number) {
    const std::string line = trimmed(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    if (line.empty()) continue;
    Result<Json> part = parse_json(line);
    if (!part && all["results"].empty()) break;
    if (!part) return fail(Code::invalid_argument, fmt::format("line {}: {}", number, part.error().message));
    gather_memories(std::move(*part), all);
  }
  if (whole || !all["results"].empty()) return all;
  return fail(Code::invalid_argument,
              "the file is not JSON (from Python, write it with json.dump): " + whole.error().message);
}

bool have_one_owner(const std::vector<Fact>& facts) {
  const auto owner = [](const Fact& fact) { return fact.scope.owner().ns(); };
  return std::ranges::adjacent_find(facts, std::not_equal_to(), owner) == facts.end();
}

/// Each is well within what one request may hold. The first has the relations.
std::vector<Json> requests_for(Json all) {
  std::vector<Json> requests = {{{"results", Json::array()}, {"relations", std::move(all["relations"])}}};
  std::size_t bytes = 0;
  for (Json& memory : all["results"]) {
    if (bytes > kMaxBodyBytes / 4) {
      requests.emplace_back();
      bytes = 0;
    }
    bytes += to_text(memory).size();
    requests.back()["results"].push_back(std::move(memory));
  }
  return requests;
}

}  // namespace

Result<> import_memories(const ClientArguments& client, std::string_view text) {
  RESPOOL_TRY(all, memories_in(text));
  // Read whole, so that a mistake late in the file stops it before anything is stored.
  RESPOOL_TRY(facts, read_imported(all));
  if (all.value("has_more", false))
    note(
        "The file's last page has a \"next\", so Mem0 holds more memories; fetch and import those pages "
        "too.");
  RESPOOL_TRY(options, local_settings(client, {}));
  options.engine.resume_work = false;
  RESPOOL_TRY(target, Target::open(client, std::move(options)));
  std::map<std::string, std::size_t> totals;
  if (!have_one_owner(facts.current)) {
    // Or they would go to whoever happens to own all of the first request's memories.
    totals["relations_left_out"] = facts.unowned_relations;
    all["relations"] = Json::array();
  }
  for (const Json& request : requests_for(std::move(all))) {
    RESPOOL_TRY(counts, target.client().json({"POST", "/respool/facts/import", to_text(request)}));
    for (const auto& count : counts.items()) totals[count.key()] += count.value().get<std::size_t>();
  }
  if (totals["relations_left_out"] > 0)
    note(
        fmt::format("{} relations were left out, since the file does not say whose they are; import one user "
                    "at a time to keep them.",
                    totals["relations_left_out"]));
  client.json ? print_json(totals)
              : print(fmt::format("Memories imported: {}. Skipped, as here already or deleted here: {}.\n",
                                  totals["imported"], totals["already_there"]));
  return {};
}

}  // namespace respool::cli
