#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace respool {

/// `text` with its case, width and Latin accents folded.
std::string folded(std::string_view text);

/// The words that keyword search compares, in order. Case, width and Latin accents are folded, English words
/// are stemmed, and the commonest are dropped. Chinese, Japanese and Korean also give their overlapping pairs
/// of characters, because a dictionary may cut a phrase one way in a query and another way in a sentence.
/// Bytes that are not UTF-8 separate words. Any thread may call it.
std::vector<std::string> search_words(std::string_view text);

/// Whether at least nine letters in ten are Latin, so that a model that knows only English can read it.
bool is_latin_text(std::string_view text);

}  // namespace respool
