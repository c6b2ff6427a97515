#include "persistence/thread_rows.h"

#include "persistence/rows.h"

namespace respool::thread_rows {
namespace {

/// `path` is itself a hash, so that a long key is not copied for every value under it.
void add_metadata_terms(const Json& value, const std::string& path, Terms& terms) {
  if (value.is_object()) {
    for (const auto& item : value.items()) add_metadata_terms(item.value(), term(path + item.key()), terms);
  } else if (value.is_number()) {
    terms.insert(term(path + to_text(value.get<double>())));  // 1 equals 1.0
  } else {
    terms.insert(term(path + (value.is_array() ? "[]" : to_text(value))));
  }
}

}  // namespace

std::string term(const std::string& fact) { return ordered(XXH3_64bits(fact.data(), fact.size())); }
std::string status_term(ThreadStatus status) { return term(std::string(name_of(status))); }
std::string every_thread_term() { return term("thread"); }
std::string unmarked_term() { return term("unmarked"); }
std::string client_run_term(const RunId& run) { return term("run " + run.text); }

Terms metadata_terms(const Json& metadata) {
  Terms terms;
  if (metadata.is_object()) add_metadata_terms(metadata, "", terms);
  return terms;
}

Terms recency_terms(Json metadata) {
  if (!metadata.is_object()) return {};
  metadata.erase("graph_id");
  metadata.erase("assistant_id");
  Terms terms;
  add_metadata_terms(metadata, "\xFF", terms);  // no key starts so
  return terms;
}

std::string crowded_term() { return term("crowded"); }

Terms id_terms(const Terms& recency) {
  Terms terms;
  for (const std::string& each : recency) terms.insert(term("by id " + each));
  return terms;
}

std::optional<Summary> summary_at(const Transaction& txn, const std::string& key) {
  const auto row = txn.get(derived_tables::kThreads, key);
  return row ? std::optional(unseal(*row).read<Summary>()) : std::nullopt;
}

void for_each_summary(const Transaction& txn, const std::string& space,
                      const std::function<void(const Summary&, Time created_at)>& visit) {
  const std::string prefix = encode(space);
  txn.for_each(derived_tables::kThreads, prefix, [&](Row row) {
    const Time created_at(Duration(leading_number(row.key.substr(prefix.size()))));
    visit(unseal(row.value).read<Summary>(), created_at);
  });
}

std::uint64_t count_at(const Transaction& txn, const std::string& key) {
  const auto row = txn.get(derived_tables::kThreadCounts, key);
  return row ? leading_number(*row) : 0;
}

std::vector<std::string> keys_after(const Transaction& txn, const std::string& prefix) {
  std::vector<std::string> rests;
  Cursor cursor = txn.cursor(derived_tables::kThreadTerms);
  for (auto row = cursor.at_or_after(prefix); row && row->key.starts_with(prefix); row = cursor.next())
    rests.emplace_back(row->key.substr(prefix.size()));
  return rests;
}

std::string order_prefix(const std::string& space, ThreadOrder order) {
  return space + static_cast<char>(order);
}

std::string place_in(ThreadOrder order, const Summary& thread, const std::string& entry) {
  switch (order) {
    case ThreadOrder::updated_at: return ordered(thread.updated_at) + entry;
    case ThreadOrder::thread_id: return thread.id.text;
    case ThreadOrder::status: return std::string(name_of(thread.status)) + entry;
    default: return entry;
  }
}

}  // namespace respool::thread_rows
