#include "memory/search/indexing.h"

#include <array>
#include <ctime>

#include <fmt/format.h>

#include "events/codec.h"
#include "events/limits.h"
#include "memory/search/field_path.h"
#include "memory/search/terms.h"

namespace respool {
namespace {

bool is_indexed(const Indexing& indexing) { return !indexing.fields || !indexing.fields->empty(); }

std::vector<std::string> indexed_texts(std::string_view value, const Indexing& indexing) {
  std::vector<std::string> texts;
  if (!is_indexed(indexing)) return texts;
  const Json parsed = from_text(value);
  for (const std::string& field : indexing.fields.value_or(std::vector<std::string>{"$"})) {
    if (const auto path = FieldPath::parse(field)) path->collect(parsed, texts);
  }
  return texts;
}

/// People ask about "8 May 2023", so a date that begins as 2023-05-08 is indexed that way.
std::string spoken_date(const std::string& date) {
  constexpr std::array kMonths = {"January", "February", "March",     "April",   "May",      "June",
                                  "July",    "August",   "September", "October", "November", "December"};
  std::tm day{};
  if (strptime(date.c_str(), "%Y-%m-%d", &day) == nullptr) return date;
  return fmt::format("{} {} {}", day.tm_mday, kMonths.at(day.tm_mon), 1900 + day.tm_year);
}

}  // namespace

Result<Indexing> checked_indexing(Indexing indexing) {
  if (indexing.fields) {
    if (indexing.fields->size() > kMaxIndexedFields)
      return fail(Code::too_large,
                  fmt::format("an item is indexed by at most {} field paths", kMaxIndexedFields));
    for (const std::string& field : *indexing.fields) RESPOOL_CHECK(FieldPath::parse(field));
  }
  if (indexing.vector.empty()) {
    if (indexing.vector_model.empty()) return indexing;
    return fail(Code::invalid_argument,
                R"("vector_model" names the model of a "vector", but none was given)");
  }
  if (indexing.vector_model.empty()) indexing.vector_model = kCallersModel;
  RESPOOL_CHECK(check_name("a vector's model", indexing.vector_model, kMaxIdBytes));
  return indexing;
}

Error dimension_mismatch(std::string_view model, std::size_t stored, std::size_t given) {
  return {Code::invalid_argument,
          fmt::format("the stored vectors of the model {} have {} dimensions, but the new one has {}; "
                      "a different model needs a different name",
                      to_text(model), stored, given)};
}

std::string encode_keywords(std::string_view value, const Indexing& indexing) {
  if (!is_indexed(indexing)) return encode(Keywords());
  const std::vector<std::string> texts = indexed_texts(value, indexing);
  if (!indexing.turn) return encode(Keywords{std::nullopt, encode_terms(texts)});
  const Turn& turn = *indexing.turn;
  return encode(
      Keywords{turn.conversation, encode_terms(texts, turn.speaker + ' ' + spoken_date(turn.date))});
}

bool wants_embedding(const Indexing& indexing) {
  return is_indexed(indexing) && indexing.vector_model.empty();
}

std::vector<std::string> texts_to_embed(std::string_view value, const Indexing& indexing) {
  std::vector<std::string> texts = indexed_texts(value, indexing);
  for (std::size_t i = kMaxVectorsPerItem; i < texts.size(); ++i)
    texts[kMaxVectorsPerItem - 1] += '\n' + texts[i];
  texts.resize(std::min(texts.size(), kMaxVectorsPerItem));
  // People say "I", and are asked about by name.
  if (indexing.turn && !indexing.turn->speaker.empty()) {
    for (std::string& text : texts) text.insert(0, indexing.turn->speaker + ": ");
  }
  return texts;
}

}  // namespace respool
