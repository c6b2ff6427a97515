#include "graph/nodes/trim.h"

#include "graph/messages.h"

namespace respool {
namespace {

constexpr std::size_t kTokensPerMessage = 3;
constexpr std::size_t kAsciiPerToken = 4;

/// Plain text counts as a human message, as it does in a channel of messages.
std::string_view type_of(const Json& message) {
  return message.is_string() ? "human" : text_member(message, "type");
}

/// What the messages chosen so far take of a budget.
class Spending {
 public:
  explicit Spending(const Budget& budget) : budget_(budget) {}

  void add(const Json& message) {
    ++messages_;
    if (budget_.tokens != Budget::kUnlimited) tokens_ += approximate_tokens(message);
  }
  bool fits() const { return messages_ <= budget_.messages && tokens_ <= budget_.tokens; }

 private:
  Budget budget_;
  std::size_t messages_ = 0;
  std::size_t tokens_ = 0;
};

struct Starts {
  std::optional<std::size_t> turn;  // the earliest human message from which the rest fits
  std::size_t any;  // the earliest but a tool's, or else the last such, though it does not fit
};

/// Where a window that ends with `messages` can start.
Starts find_starts(const List& messages, Spending spending) {
  Starts starts{.any = messages.size()};
  for (std::size_t at = messages.size(); at-- > 0;) {
    const Json message = json_of(messages.at(at));
    spending.add(message);
    if (!spending.fits() && starts.any != messages.size()) break;
    if (type_of(message) != "tool") starts.any = at;
    if (type_of(message) == "human") starts.turn = at;
  }
  return starts;
}

List tail(const List& messages, std::size_t from) { return messages.slice(from, messages.size()); }

List window_of(const List& messages, Spending spending) {
  const Starts starts = find_starts(messages, spending);
  if (starts.any == 0) return messages;
  if (starts.turn) return tail(messages, *starts.turn);
  const auto question = last_of_type(messages, "human");
  if (!question) return tail(messages, starts.any);
  spending.add(json_of(messages.at(*question)));
  const List work = tail(messages, *question + 1);
  return messages.slice(*question, *question + 1) + tail(work, find_starts(work, spending).any);
}

}  // namespace

List trim_messages(const List& messages, const Budget& budget) {
  if (budget.tokens == Budget::kUnlimited && messages.size() <= budget.messages) return messages;
  Spending spending(budget);
  std::size_t leading = 0;
  for (; leading < messages.size(); ++leading) {
    const Json message = json_of(messages.at(leading));
    if (type_of(message) != "system") break;
    spending.add(message);
  }
  return messages.slice(0, leading) + window_of(tail(messages, leading), spending);
}

std::size_t approximate_tokens(const Json& message) {
  std::string text = text_of(message);
  if (const Json& calls = member(message, "tool_calls"); !calls.empty()) append_json(text, calls);
  std::size_t ascii = 0;
  std::size_t others = 0;
  for (const unsigned char byte : text) {
    if (byte < 0x80) ++ascii;
    if (byte >= 0xC0) ++others;
  }
  return kTokensPerMessage + others + (ascii + kAsciiPerToken - 1) / kAsciiPerToken;
}

std::optional<std::size_t> last_of_type(const List& messages, std::string_view type) {
  for (std::size_t at = messages.size(); at-- > 0;) {
    if (type_of(json_of(messages.at(at))) == type) return at;
  }
  return std::nullopt;
}

}  // namespace respool
