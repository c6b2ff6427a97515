#include "memory/search/words.h"

#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <unordered_set>

#include <boost/unordered/unordered_flat_map.hpp>
#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

namespace respool {
namespace {

using Words = std::vector<std::string>;

/// English function words, and what is left of contractions. "May" is missing because it is a month.
bool is_stop_word(std::string_view word) {
  // clang-format off
  static const std::unordered_set<std::string_view> words = {
      "a", "an", "the", "this", "that", "these", "those", "some", "any", "such",
      "i", "me", "my", "we", "us", "our", "you", "your", "he", "him", "his", "she", "her", "it", "its",
      "they", "them", "their", "what", "which", "who", "whom", "whose", "when", "where", "why", "how",
      "am", "is", "are", "was", "were", "be", "been", "being", "have", "has", "had", "having",
      "do", "does", "did", "will", "would", "shall", "should", "can", "could", "might", "must",
      "and", "or", "but", "if", "as", "so", "than", "then", "there", "not", "no",
      "of", "at", "by", "for", "with", "about", "to", "from", "in", "into", "on",
      "s", "t", "d", "m", "ll", "re", "ve"};
  // clang-format on
  return words.contains(word);
}

bool is_ascii_byte(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
bool is_ascii_text(std::string_view text) { return std::ranges::all_of(text, is_ascii_byte); }

/// Of folded text. ICU judges whatever is not ASCII.
bool may_be_in_word(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || !is_ascii_byte(byte);
}

icu::UnicodeString from_utf8(std::string_view text) { return icu::UnicodeString::fromUTF8(text); }

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

/// ICU's data is linked in, so only a broken installation or a lack of memory fails.
void require_icu(UErrorCode status) {
  if (U_FAILURE(status)) throw std::runtime_error(std::string("ICU failed: ") + u_errorName(status));
}

const icu::Normalizer2& normalizer_of(const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = form(status);
  require_icu(status);
  return *normalizer;
}

/// ICU sorts a letter's marks in quadratic time, so those past the most that Unicode deems sane are left out.
icu::UnicodeString normalized(const icu::UnicodeString& text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  constexpr int kMostMarks = 30;
  const icu::Normalizer2& normalizer = normalizer_of(form);
  icu::UnicodeString sane;
  for (int at = 0, marks = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
    const UChar32 character = text.char32At(at);
    marks = normalizer.hasBoundaryBefore(character) != 0 ? 0 : marks + 1;
    if (marks <= kMostMarks) sane.append(character);
  }
  UErrorCode status = U_ZERO_ERROR;
  return normalizer.normalize(sane, status);
}

icu::UnicodeString without_latin_accents(const icu::UnicodeString& text) {
  const icu::UnicodeString apart = normalized(text, icu::Normalizer2::getNFDInstance);
  icu::UnicodeString bare;
  for (int i = 0; i < apart.length(); ++i) {
    const bool is_accent = apart[i] >= 0x300 && apart[i] <= 0x36f;
    if (!is_accent || bare.charAt(bare.length() - 1) >= 0x80) bare.append(apart[i]);
  }
  return bare;
}

/// Empty for a stop word.
std::string stem_of(std::string_view word) {
  if (is_stop_word(word)) return {};
  thread_local const std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer(
      sb_stemmer_new("english", "UTF_8"), sb_stemmer_delete);
  const auto* letters = reinterpret_cast<const sb_symbol*>(word.data());
  const sb_symbol* stem = sb_stemmer_stem(stemmer.get(), letters, static_cast<int>(word.size()));
  if (stem == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(stem), static_cast<std::size_t>(sb_stemmer_length(stemmer.get()))};
}

/// Stemming is most of the cost of indexing, and most words have been seen before.
void add_ascii_word(Words& words, std::string_view word) {
  constexpr std::size_t kRememberedStems = 16384;
  constexpr std::size_t kLongestRemembered = 64;
  if (word.size() > kLongestRemembered) return words.push_back(stem_of(word));
  thread_local boost::unordered_flat_map<std::string, std::string> stems;
  if (stems.size() == kRememberedStems) stems.clear();
  const auto [known, is_new] = stems.try_emplace(std::string(word));
  if (is_new) known->second = stem_of(word);
  if (!known->second.empty()) words.push_back(known->second);
}

bool is_cjk(UChar32 character) {
  return std::ranges::any_of(
      std::initializer_list{USCRIPT_HAN, USCRIPT_HIRAGANA, USCRIPT_KATAKANA, USCRIPT_HANGUL},
      [&](UScriptCode script) { return uscript_hasScript(character, script); });
}

/// An ideograph means something alone. A syllable does not, unless it stands alone.
void add_character_pairs(Words& words, const icu::UnicodeString& run) {
  for (int at = 0; at < run.length(); at = run.moveIndex32(at, 1)) {
    const int next = run.moveIndex32(at, 1);
    const bool is_last = next == run.length();
    if (uscript_hasScript(run.char32At(at), USCRIPT_HAN) || (at == 0 && is_last))
      words.push_back(to_utf8(run.tempSubStringBetween(at, next)));
    if (!is_last) words.push_back(to_utf8(run.tempSubStringBetween(at, run.moveIndex32(next, 1))));
  }
}

icu::BreakIterator& word_breaker() {
  thread_local const std::unique_ptr<icu::BreakIterator> breaker = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::BreakIterator> made(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    require_icu(status);
    return made;
  }();
  return *breaker;
}

void add_unicode_words(Words& words, const icu::UnicodeString& text) {
  icu::BreakIterator& breaker = word_breaker();
  breaker.setText(text);
  icu::UnicodeString cjk_run;
  for (int start = 0, end = breaker.next(); end != icu::BreakIterator::DONE;
       start = end, end = breaker.next()) {
    const icu::UnicodeString piece = text.tempSubStringBetween(start, end);
    const bool is_word = breaker.getRuleStatus() >= UBRK_WORD_NONE_LIMIT;
    if (is_word && is_cjk(piece.char32At(0))) {
      cjk_run += piece;
      if (piece.countChar32() > 2) words.push_back(to_utf8(piece));  // shorter ones are among the pairs
      continue;
    }
    add_character_pairs(words, cjk_run);
    cjk_run.remove();
    if (!is_word) continue;
    std::string word = to_utf8(piece);
    if (is_ascii_text(word)) {
      add_ascii_word(words, word);
    } else {
      words.push_back(std::move(word));
    }
  }
  add_character_pairs(words, cjk_run);
}

/// Such as the "won" of "won't", which is not the past of "win".
bool is_negated_verb(std::string_view word, std::string_view rest) {
  return word.ends_with('n') && rest.starts_with("'t") && (rest.size() == 2 || !may_be_in_word(rest[2]));
}

}  // namespace

std::string folded(std::string_view text) {
  if (is_ascii_text(text)) {
    std::string lower(text);
    for (char& byte : lower) {
      if (byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    }
    return lower;
  }
  icu::UnicodeString wide = from_utf8(text);
  wide = normalized(without_latin_accents(wide), icu::Normalizer2::getNFKCCasefoldInstance);
  return to_utf8(wide.findAndReplace(u"\u2019", u"'"));
}

std::vector<std::string> search_words(std::string_view text) {
  const std::string plain = folded(text);
  Words words;
  for (auto at = plain.begin(); at != plain.end();) {
    const auto start = std::find_if(at, plain.end(), may_be_in_word);
    at = std::find_if_not(start, plain.end(), may_be_in_word);
    const std::string_view chunk(start, at);
    if (!is_ascii_text(chunk)) {
      add_unicode_words(words, from_utf8(chunk));
    } else if (!chunk.empty() && !is_negated_verb(chunk, {at, plain.end()})) {
      add_ascii_word(words, chunk);
    }
  }
  return words;
}

bool is_latin_text(std::string_view text) {
  if (is_ascii_text(text)) return true;
  const icu::UnicodeString wide = from_utf8(text);
  std::size_t letters = 0;
  std::size_t latin = 0;
  for (int at = 0; at < wide.length(); at = wide.moveIndex32(at, 1)) {
    const UChar32 character = wide.char32At(at);
    if (!u_isalpha(character)) continue;
    ++letters;
    if (uscript_hasScript(character, USCRIPT_LATIN)) ++latin;
  }
  return latin * 10 >= letters * 9;
}

}  // namespace respool
