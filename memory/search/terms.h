#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace respool {

/// A word's hash. Among 100,000 different words, a query's word is mistaken for another once in 40,000.
using Term = std::uint32_t;

/// The different terms of a query, in ascending order.
std::vector<Term> query_terms(std::string_view query);

/// An item's words, in the form that is stored with it. `label` says who spoke a turn and when: its words
/// count for the turn, but unlike those of `texts` are not lent to its neighbours.
std::string encode_terms(std::span<const std::string> texts, std::string_view label = {});

/// How often something occurs in an item's texts, and in its label.
struct TermCount {
  std::uint32_t text = 0;
  std::uint32_t label = 0;
};

/// Reads what `encode_terms` wrote, in place. Empty bytes have no words.
class TermsView {
 public:
  explicit TermsView(std::string_view bytes);

  TermCount length() const { return length_; }
  TermCount count(Term term) const;

 private:
  Term term_at(std::size_t index) const;

  TermCount length_;
  const char* entries_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace respool
