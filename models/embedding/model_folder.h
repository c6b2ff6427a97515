#pragma once

#include <filesystem>
#include <string>

#include "models/embedding/sentence_model.h"
#include "models/embedding/word_piece.h"

namespace respool {

/// A sentence-embedding model as Hugging Face lays it out. See docs/settings.md.
struct ModelFolder {
  /// Checks that the files are there, and reads little of them.
  static Result<ModelFolder> open(const std::filesystem::path& folder);

  Result<WordPiece> read_tokenizer() const;

  std::string name;  // the folder's, then a fingerprint of what is in it
  std::filesystem::path weights;
  std::filesystem::path tokenizer;
  std::size_t max_tokens = 256;  // what sentence-transformers gives all-MiniLM-L6-v2
  Pooling pooling = Pooling::mean;
};

}  // namespace respool
