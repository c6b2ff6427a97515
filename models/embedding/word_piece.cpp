#include "models/embedding/word_piece.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include "events/fields.h"

namespace respool {
namespace {

constexpr const char* kFirstToken = "[CLS]";
constexpr const char* kLastToken = "[SEP]";

bool has_category(UChar32 character, std::uint32_t mask) { return (U_GET_GC_MASK(character) & mask) != 0; }

bool is_dropped(UChar32 character) {
  if (character == '\t' || character == '\n' || character == '\r') return false;
  return character == 0xFFFD || has_category(character, U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK);
}

bool is_punctuation(UChar32 character) {
  return character < 0x80 ? std::ispunct(character) != 0 : has_category(character, U_GC_P_MASK);
}

/// The ideographs that the reference tokenizer knows, which are fewer than Unicode's.
bool is_chinese(UChar32 character) {
  using Range = std::pair<UChar32, UChar32>;
  constexpr std::array kRanges{Range{0x3400, 0x4DBF},   Range{0x4E00, 0x9FFF},   Range{0xF900, 0xFAFF},
                               Range{0x20000, 0x2A6DF}, Range{0x2A700, 0x2B81F}, Range{0x2B920, 0x2CEAF},
                               Range{0x2F800, 0x2FA1F}};
  return std::ranges::any_of(
      kRanges, [=](Range range) { return range.first <= character && character <= range.second; });
}

icu::UnicodeString without_accents(const icu::UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString parts = icu::Normalizer2::getNFDInstance(status)->normalize(text, status);
  icu::UnicodeString kept;
  for (int at = 0; at < parts.length(); at = parts.moveIndex32(at, 1)) {
    if (!has_category(parts.char32At(at), U_GC_MN_MASK)) kept.append(parts.char32At(at));
  }
  return kept;
}

UChar32 take_character(std::string_view& text) {
  std::size_t length = 0;
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside the macro
  U8_NEXT_OR_FFFD(text.data(), length, text.size(), character);
  text.remove_prefix(length);
  return character;
}

}  // namespace

struct WordPiece::Encoding {
  TokenIds ids;
  icu::UnicodeString word;  // read so far
};

Result<WordPiece> WordPiece::from_json(const Json& file) {
  Fields top(file);
  Fields model = top.child("model");
  Fields normalizer = top.child("normalizer");
  if (!model.object("vocab").is_object() || normalizer.text("type") != "BertNormalizer" ||
      model.text("type", "WordPiece") != "WordPiece") {
    return fail(Code::invalid_argument,
                "the tokenizer is not BERT's WordPiece, the only kind that is built in");
  }
  WordPiece tokenizer;
  tokenizer.unknown_ = model.text("unk_token", "[UNK]");
  tokenizer.continuation_ = model.text("continuing_subword_prefix", "##");
  tokenizer.max_word_characters_ = model.integer("max_input_chars_per_word", 100, 1, 1000);
  tokenizer.lowers_case_ = normalizer.flag("lowercase");
  tokenizer.strips_accents_ = normalizer.flag("strip_accents", tokenizer.lowers_case_);
  tokenizer.splits_chinese_ = normalizer.flag("handle_chinese_chars");

  for (const auto& [piece, id] : model.object("vocab").items()) {
    if (!id.is_number_integer()) return fail(Code::invalid_argument, "an id in the vocabulary is no integer");
    tokenizer.ids_[piece] = id.get<std::int64_t>();
  }
  for (Fields& added : top.children("added_tokens")) {
    const std::string& marker = tokenizer.markers_.emplace_back(added.required_text("content"));
    tokenizer.ids_[marker] = added.integer("id", 0, 0, INT32_MAX);
  }
  std::ranges::sort(tokenizer.markers_, std::greater(), &std::string::size);
  RESPOOL_CHECK(top.status());

  for (const std::string& needed : std::vector<std::string>{kFirstToken, kLastToken, tokenizer.unknown_}) {
    if (!tokenizer.ids_.contains(needed))
      return fail(Code::invalid_argument, "the vocabulary lacks " + needed);
  }
  return tokenizer;
}

TokenIds WordPiece::encode(std::string_view text, std::size_t max_tokens) const {
  Encoding encoding{.ids = {ids_.at(kFirstToken)}};
  while (!text.empty() && encoding.ids.size() < max_tokens) {
    if (const std::string_view marker = marker_at(text); !marker.empty()) {
      end_word(encoding);
      encoding.ids.push_back(ids_.at(std::string(marker)));
      text.remove_prefix(marker.size());
    } else {
      add_character(take_character(text), encoding);
    }
  }
  end_word(encoding);
  encoding.ids.resize(std::min(encoding.ids.size(), max_tokens - 1));
  encoding.ids.push_back(ids_.at(kLastToken));
  return std::move(encoding.ids);
}

std::string_view WordPiece::marker_at(std::string_view text) const {
  const auto found =
      std::ranges::find_if(markers_, [&](const auto& marker) { return text.starts_with(marker); });
  return found == markers_.end() ? std::string_view() : *found;
}

void WordPiece::add_character(std::int32_t character, Encoding& encoding) const {
  if (is_dropped(character)) return;
  if (u_isUWhiteSpace(character) != 0) return end_word(encoding);

  icu::UnicodeString plain(character);
  if (strips_accents_) plain = without_accents(plain);
  if (lowers_case_) plain.toLower(icu::Locale::getRoot());
  for (int at = 0; at < plain.length(); at = plain.moveIndex32(at, 1)) {
    const UChar32 part = plain.char32At(at);
    const bool stands_alone = is_punctuation(part) || (splits_chinese_ && is_chinese(character));
    if (stands_alone) end_word(encoding);
    encoding.word.append(part);
    if (stands_alone) end_word(encoding);
  }
}

void WordPiece::end_word(Encoding& encoding) const {
  if (std::cmp_greater(encoding.word.countChar32(), max_word_characters_)) {
    encoding.ids.push_back(ids_.at(unknown_));
  } else {
    std::string word;
    std::ranges::copy(spell(encoding.word.toUTF8String(word)), std::back_inserter(encoding.ids));
  }
  encoding.word.remove();
}

TokenIds WordPiece::spell(const std::string& word) const {
  TokenIds pieces;
  for (std::size_t at = 0; at < word.size();) {
    const std::string prefix = at == 0 ? "" : continuation_;
    std::string piece = prefix + word.substr(at);
    while (piece.size() > prefix.size() && !ids_.contains(piece)) piece.pop_back();
    if (piece.size() == prefix.size()) return {ids_.at(unknown_)};
    pieces.push_back(ids_.at(piece));
    at += piece.size() - prefix.size();
  }
  return pieces;
}

}  // namespace respool
