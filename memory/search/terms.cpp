#include "memory/search/terms.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <xxhash.h>

#include "memory/search/words.h"

// The layout, in the machine's byte order: the two lengths, then an entry for each term in ascending order.
// An entry is the term, and one byte each for its counts in the texts and in the label.
namespace respool {
namespace {

constexpr std::size_t kTermEntryBytes = sizeof(Term) + 2;

std::vector<Term> sorted_terms(std::span<const std::string> texts) {
  std::vector<Term> terms;
  for (const std::string& text : texts) {
    for (const std::string& word : search_words(text))
      terms.push_back(static_cast<Term>(XXH3_64bits(word.data(), word.size())));
  }
  std::ranges::sort(terms);
  return terms;
}

std::vector<Term> sorted_terms(std::string_view text) { return sorted_terms(std::array{std::string(text)}); }

void keep_distinct(std::vector<Term>& sorted) {
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
}

/// BM25 has long stopped caring by the time a count fills a byte.
char count_byte(const std::vector<Term>& sorted, Term term) {
  return static_cast<char>(std::min<std::size_t>(std::ranges::equal_range(sorted, term).size(), 255));
}

}  // namespace

std::vector<Term> query_terms(std::string_view query) {
  std::vector<Term> terms = sorted_terms(query);
  keep_distinct(terms);
  return terms;
}

std::string encode_terms(std::span<const std::string> texts, std::string_view label) {
  const std::vector<Term> in_text = sorted_terms(texts);
  const std::vector<Term> in_label = sorted_terms(label);
  std::vector<Term> all;
  std::ranges::merge(in_text, in_label, back_inserter(all));
  keep_distinct(all);

  const TermCount length{static_cast<std::uint32_t>(in_text.size()),
                         static_cast<std::uint32_t>(in_label.size())};
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  for (const Term term : all) {
    bytes.append(reinterpret_cast<const char*>(&term), sizeof term);
    bytes += count_byte(in_text, term);
    bytes += count_byte(in_label, term);
  }
  return bytes;
}

TermsView::TermsView(std::string_view bytes) {
  if (bytes.size() < sizeof length_) return;
  std::memcpy(&length_, bytes.data(), sizeof length_);
  entries_ = bytes.data() + sizeof length_;
  size_ = (bytes.size() - sizeof length_) / kTermEntryBytes;
}

Term TermsView::term_at(std::size_t index) const {
  Term term = 0;
  std::memcpy(&term, entries_ + index * kTermEntryBytes, sizeof term);
  return term;
}

TermCount TermsView::count(Term term) const {
  if (size_ == 0) return {};
  // A binary search with no branch on the comparison, which hashes make unpredictable.
  std::size_t at = 0;
  for (std::size_t left = size_; left > 1; left -= left / 2)
    at += term_at(at + left / 2) <= term ? left / 2 : 0;
  if (term_at(at) != term) return {};
  const char* counts = entries_ + at * kTermEntryBytes + sizeof(Term);
  return {static_cast<std::uint8_t>(counts[0]), static_cast<std::uint8_t>(counts[1])};
}

}  // namespace respool
