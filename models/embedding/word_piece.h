#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "events/json.h"

namespace respool {

using TokenIds = std::vector<std::int64_t>;

/// BERT's tokenizer: cleans a text, splits it into words, and spells each with the vocabulary's longest
/// pieces.
class WordPiece {
 public:
  /// Reads the contents of a Hugging Face tokenizer.json. Any other kind of tokenizer is an error.
  static Result<WordPiece> from_json(const Json& file);

  /// [CLS], the first tokens of `text`, then [SEP]: `max_tokens` at most, which must be 2 or more. Bytes that
  /// are not UTF-8 are dropped.
  TokenIds encode(std::string_view text, std::size_t max_tokens) const;

 private:
  struct Encoding;

  std::string_view marker_at(std::string_view text) const;
  void add_character(std::int32_t character, Encoding& encoding) const;
  void end_word(Encoding& encoding) const;
  TokenIds spell(const std::string& word) const;

  std::unordered_map<std::string, std::int64_t> ids_;
  std::vector<std::string> markers_;  // such as "[SEP]", which count as one token wherever they stand
  std::string unknown_;
  std::string continuation_;
  std::size_t max_word_characters_ = 0;
  bool lowers_case_ = false;
  bool strips_accents_ = false;
  bool splits_chinese_ = false;
};

}  // namespace respool
