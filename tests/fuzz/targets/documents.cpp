// The parsers of documents, and of text that people and models write.

#include <algorithm>

#include "memory/facts/proposals.h"
#include "memory/json/model_text.h"
#include "memory/json/patch.h"
#include "memory/json/schema.h"
#include "memory/json/schema/pattern.h"
#include "memory/json/values.h"
#include "memory/search/field_path.h"
#include "memory/search/words.h"
#include "models/embedding/word_piece.h"
#include "tests/fuzz/targets/target.h"

namespace respool::fuzz {
namespace {

using namespace std::string_literals;

bool patch(std::string_view input) {
  const auto [first, rest] = two_parts(input);
  const Json operations = json_or_null(first);
  const auto at_once = apply_patch(json_or_null(rest), operations);
  require(at_once || is_utf8(at_once.error().message), "an error is cut between characters");
  if (!at_once) return false;
  Json stepwise = json_or_null(rest);
  for (const Json& operation : operations) {
    if (const auto steps = pointer_steps(text_member(operation, "path"))) {
      std::string pointer;
      for (const std::string& step : *steps) append_pointer_step(pointer, step);
      require(pointer == text_member(operation, "path"), "a pointer is written as it was read");
    }
    stepwise = apply_patch(std::move(stepwise), Json::array({operation})).value();
  }
  require(stepwise == *at_once, "a patch is its operations in order");
  return true;
}

bool schema(std::string_view input) {
  const auto [first, rest] = two_parts(input);
  const auto compiled = Schema::compile(json_or_null(first));
  if (!compiled) return false;
  const Json document = json_or_null(rest);
  for (const Violation& violation : compiled->check(document))
    require(pointer_steps(violation.path) && is_utf8(violation.message), "a violation says where and what");
  for (const std::string& pointer : compiled->undeclared(document))
    require(pointer_steps(pointer).has_value(), "an undeclared member has a pointer");
  require(is_json(to_text(compiled->with_defaults(document))), "defaults leave a document JSON");
  return true;
}

bool pattern(std::string_view input) {
  const auto [source, text] = two_parts(input);
  if (!is_utf8(input)) return false;  // both come out of JSON
  const auto compiled = TextPattern::compile(std::string(source));
  if (!compiled) return false;
  require(TextPattern::is_well_formed(source), "what compiles is well formed");
  compiled->search(text, [] { return false; });
  return true;
}

bool model_text(std::string_view input) {
  const auto found = json_in(input);
  for (const Json& value : found.value_or(std::vector<Json>()))
    require(value.is_structured(), "only objects and lists are found");
  const auto in_text = proposals_in(Json{{"content", input}});
  const Json call{{"name", "remember"}, {"args", json_or_null(input)}};
  const auto in_call = proposals_in(Json{{"tool_calls", Json::array({call})}});
  return in_text || in_call;
}

bool field_path(std::string_view input) {
  const auto [path, rest] = two_parts(input);
  const auto parsed = FieldPath::parse(path);
  if (!parsed) return false;
  std::vector<std::string> texts;
  parsed->collect(json_or_null(rest), texts);
  require(std::ranges::none_of(texts, &std::string::empty), "only matches with text are collected");
  return true;
}

bool words(std::string_view input) {
  static const WordPiece tokenizer =
      WordPiece::from_json(from_text(R"({"normalizer":{"type":"BertNormalizer","lowercase":true,
          "handle_chinese_chars":true},"added_tokens":[{"content":"[SEP]","id":2}],"model":{"vocab":
          {"[UNK]":0,"[CLS]":1,"cafe":3,"##s":4,"a":5,"##a":6,"東":7,",":8}}})"))
          .value();
  const TokenIds all = tokenizer.encode(input, (4 * input.size()) + 2);
  const TokenIds few = tokenizer.encode(input, 6);
  require(few.size() == std::min<std::size_t>(all.size(), 6) && few.back() == all.back() &&
              std::equal(few.begin(), few.end() - 1, all.begin()),
          "a shortened text has the first tokens of the whole");
  is_latin_text(input);
  const std::vector<std::string> found = search_words(input);
  for (const std::string& word : found) require(!word.empty() && is_utf8(word), "a word is some text");
  return !found.empty();
}

}  // namespace

Targets document_targets() {
  return {{"patch",
           patch,
           {R"([{"op":"add","path":"/a/-","value":1},{"op":"copy","from":"/a","path":"/b~1c"},)"
            R"({"op":"move","from":"/a/0","path":"/d"},{"op":"test","path":"/d","value":0.0},)"
            R"({"op":"replace","path":"/d","value":{}},{"op":"remove","path":"/a/0"}])"
            "\n"
            R"({"a":[0]})"s}},
          {"schema",
           schema,
           {R"({"$defs":{"n":{"type":["integer","null"],"multipleOf":0.5,"minimum":0,"default":1}},)"
            R"("properties":{"a":{"$ref":"#/$defs/n"},"b":{"$ref":"#"}},"required":["c"],"maxProperties":3,)"
            R"("patternProperties":{"^x":{"enum":[1,"y"]}},"additionalProperties":false})"
            "\n"
            R"({"a":2,"b":{"x":3}})"s,
            R"({"prefixItems":[{"format":"date-time"},{"format":"ipv6network"}],"uniqueItems":true,)"
            R"("items":{"oneOf":[{"const":1},{"not":{"maxLength":2}}]},"contains":{"anyOf":[true]},)"
            R"("if":{"minItems":1},"then":{"allOf":[{"maxItems":9}]}})"
            "\n"
            R"(["2024-05-31T10:00:00Z","2001:db8::/64",1e30])"s}},
          {"pattern", pattern, {"(?i)^(?P<n>[a-z\\d-]{1,3})+?(?=\\s)\\p{L}*[^\\W.]\\u00e9|\\b$\nab1 é"s}},
          {"model_text",
           model_text,
           {"<think>{no}</think>Here:\n```json\n{\"facts\":[\"Likes tea\"]}\n```"s,
            R"({"memory":[{"event":"UPDATE","id":"0","text":"a","old_memory":"b","date":"2024-01-01",)"
            R"("categories":["food"],"relations":[["ann","likes","tea"]]}]})"s}},
          {"field_path",
           field_path,
           {"{a[*].b,c[-1],*.d}\n"
            R"({"a":[{"b":"x"}],"c":[1,{"e":[true]}]})"s}},
          {"words", words, {"Cafés, [SEP] ＲＵＮＮＩＮＧ isn't 東京都に 서울 aaa"s}}};
}

}  // namespace respool::fuzz
