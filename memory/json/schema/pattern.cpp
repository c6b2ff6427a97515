#include "memory/json/schema/pattern.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include <fmt/format.h>
#include <unicode/regex.h>

#include "events/limits.h"

namespace respool {
namespace {

constexpr std::size_t kRememberedPatterns = 256;

// ICU's own \d, \w, \s and \b take in all of Unicode.
constexpr std::string_view kEcmaWord = "0-9A-Za-z_";
constexpr std::string_view kEcmaSpace = R"(\t-\r\p{Zs}\x{2028}\x{2029}\x{FEFF})";

bool is_ascii_punctuation(char c) { return c == ' ' || std::ispunct(static_cast<unsigned char>(c)) != 0; }

/// Rewrites a pattern in ICU's dialect, where several signs mean something else.
class PatternTranslator {
 public:
  explicit PatternTranslator(std::string_view source) : rest_(source) {}

  Result<std::string> translate() {
    while (!rest_.empty()) RESPOOL_CHECK(next_piece());
    return std::move(out_);
  }

 private:
  static tl::unexpected<Error> refuse(std::string problem) {
    return fail(Code::invalid_argument, std::move(problem));
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  std::string_view take_through(char last) { return take(std::min(rest_.find(last), rest_.size()) + 1); }

  Result<> emit(std::string_view text) {
    out_ += text;
    return {};
  }

  /// ICU repeats a bare set without counting the time, but not a group.
  Result<> emit_set(std::string_view set) {
    return emit(rest_.starts_with('*') || rest_.starts_with('+') ? fmt::format("(?:{})", set)
                                                                 : std::string(set));
  }

  Result<> next_piece() {
    if (const std::size_t size = quantifier_size()) return quantifier(size);
    if (skip("(")) return group();
    if (skip("[")) return set();
    if (skip(".")) return emit_set(R"([^\n\r\x{2028}\x{2029}])");
    if (skip("$") || skip("\\z") || skip("\\Z")) return emit("\\z");
    if (skip("\\A")) return emit("^");
    if (skip("\\b")) return emit(fmt::format("(?:(?<=[{0}])(?![{0}])|(?<![{0}])(?=[{0}]))", kEcmaWord));
    if (skip("\\B")) return emit(fmt::format("(?:(?<=[{0}])(?=[{0}])|(?<![{0}])(?![{0}]))", kEcmaWord));
    if (skip("\\")) {
      RESPOOL_TRY(escaped, escape());
      return escaped.starts_with('[') ? emit_set(escaped) : emit(escaped);
    }
    if (rest_.starts_with('{') || rest_.starts_with('}') || rest_.starts_with(']')) out_ += '\\';
    return emit(take(1));
  }

  /// Zero if no quantifier is next. A brace that starts none stands for itself.
  std::size_t quantifier_size() const {
    if (rest_.starts_with('*') || rest_.starts_with('+') || rest_.starts_with('?')) return 1;
    if (!rest_.starts_with('{') || rest_.starts_with("{,")) return 0;
    const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
    return end != std::string_view::npos && end > 1 && rest_[end] == '}' ? end + 1 : 0;
  }

  Result<> quantifier(std::size_t size) {
    out_ += take(size);
    if (skip("?")) out_ += '?';
    if (quantifier_size() > 0) return refuse("one quantifier follows another");
    return {};
  }

  /// Nothing reads what a group captured, so none captures.
  Result<> group() {
    for (const std::string_view kind : {"?:", "?=", "?!", "?<=", "?<!", "?i)", "?i:"}) {
      if (skip(kind)) return emit(fmt::format("({}", kind));
    }
    if (skip("?<") || skip("?P<")) take_through('>');
    if (rest_.starts_with('?')) return refuse("of the flags and special groups, only (?i) is supported");
    return emit("(?:");
  }

  Result<> set() {
    if (skip("]")) return emit(R"([^\x{0}-\x{10FFFF}])");
    if (skip("^]")) return emit_set(R"([\x{0}-\x{10FFFF}])");
    std::string members = skip("^") ? "[^" : "[";
    while (!skip("]")) {
      RESPOOL_TRY(first, set_member());
      members += first;
      if (first.starts_with('[') || rest_.starts_with("-]") || !skip("-")) continue;
      RESPOOL_TRY(last, set_member());
      members += (last.starts_with('[') ? "\\-" : "-") + last;
    }
    return emit_set(members + "]");
  }

  /// One character, or a set in brackets.
  Result<std::string> set_member() {
    if (rest_.empty()) return refuse("a [ is not closed");
    if (rest_.starts_with("[:") &&
        rest_.find(":]") == rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2))
      return refuse("classes such as [:alpha:] are not supported");
    if (skip("\\b")) return "\\x08";
    if (skip("\\")) return escape();
    return literal();
  }

  std::string literal() {
    std::string character(take(1));
    while (!rest_.empty() && (static_cast<unsigned char>(rest_[0]) & 0xC0U) == 0x80U) character += take(1);
    const bool is_plain = character.size() > 1 || std::isalnum(static_cast<unsigned char>(character[0])) != 0;
    return is_plain ? character : fmt::format("\\x{:02x}", static_cast<unsigned char>(character[0]));
  }

  /// What follows a backslash: one character, or a set in brackets.
  Result<std::string> escape() {
    if (rest_.empty()) return refuse("it ends in a backslash");
    if (is_ascii_punctuation(rest_[0]) || static_cast<unsigned char>(rest_[0]) >= 0x80U) return literal();
    const char letter = take(1)[0];
    const std::string_view negation = std::isupper(static_cast<unsigned char>(letter)) != 0 ? "^" : "";
    switch (letter) {
      case 'd':
      case 'D': return fmt::format("[{}0-9]", negation);
      case 'w':
      case 'W': return fmt::format("[{}{}]", negation, kEcmaWord);
      case 's':
      case 'S': return fmt::format("[{}{}]", negation, kEcmaSpace);
      case 'p':
      case 'P':
        return fmt::format(
            "[\\{}{}]", letter,
            rest_.starts_with('{') ? std::string(take_through('}')) : fmt::format("{{{}}}", take(1)));
      case 'u':
      case 'x': return code_point(letter);
      case 'c': return fmt::format("\\c{}", take(1));
      case 'v': return "\\x0b";
      case '0': return "\\x00";
      case 'f':
      case 'n':
      case 'r':
      case 't': return fmt::format("\\{}", letter);
      default: return refuse(fmt::format("\\{} is a back-reference or an unknown escape", letter));
    }
  }

  std::string code_point(char letter) {
    if (rest_.starts_with('{')) return fmt::format("\\x{}", take_through('}'));
    return fmt::format("\\{}{}", letter, take(letter == 'u' ? 4 : 2));
  }

  std::string_view rest_;
  std::string out_;
};

icu::UnicodeString utf16_of(std::string_view text) {
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
}

Result<std::unique_ptr<icu::RegexPattern>> icu_pattern(std::string_view source) {
  if (source.size() > kMaxPatternBytes)
    return fail(Code::invalid_argument, fmt::format("it is longer than {} bytes", kMaxPatternBytes));
  RESPOOL_TRY(translated, PatternTranslator(source).translate());
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::RegexPattern> pattern(icu::RegexPattern::compile(utf16_of(translated), 0, status));
  if (U_SUCCESS(status) != 0) return pattern;
  return fail(Code::invalid_argument, status == U_REGEX_LOOK_BEHIND_LIMIT
                                          ? "a look-behind must have a bounded length"
                                          : fmt::format("it is malformed ({})", u_errorName(status)));
}

UBool ask_to_go_on(const void* may_go_on, std::int32_t /*steps*/) {
  return static_cast<UBool>((*static_cast<const std::function<bool()>*>(may_go_on))());
}

}  // namespace

struct TextPattern::Compiled {
  std::string source;
  std::unique_ptr<icu::RegexPattern> pattern;
};

Result<TextPattern> TextPattern::compile(const std::string& source) {
  static std::mutex mutex;
  static std::unordered_map<std::string, TextPattern> recent;
  {
    const std::lock_guard lock(mutex);
    if (const auto found = recent.find(source); found != recent.end()) return found->second;
  }
  RESPOOL_TRY(translated, icu_pattern(source));
  TextPattern pattern;
  pattern.compiled_ = std::make_shared<const Compiled>(Compiled{source, std::move(translated)});
  const std::lock_guard lock(mutex);
  if (recent.size() >= kRememberedPatterns) recent.clear();
  recent.emplace(source, pattern);
  return pattern;
}

bool TextPattern::is_well_formed(std::string_view source) { return icu_pattern(source).has_value(); }

std::optional<bool> TextPattern::search(std::string_view text, const std::function<bool()>& may_go_on) const {
  const icu::UnicodeString input = utf16_of(text);
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::RegexMatcher> matcher(compiled_->pattern->matcher(input, status));
  if (U_FAILURE(status) != 0) return std::nullopt;
  matcher->setStackLimit(kMaxBacktrackBytes, status);
  matcher->setMatchCallback(ask_to_go_on, &may_go_on, status);
  const bool is_found = matcher->find(status) != 0;
  return U_SUCCESS(status) != 0 ? std::optional(is_found) : std::nullopt;
}

const std::string& TextPattern::source() const { return compiled_->source; }

}  // namespace respool
