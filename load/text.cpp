#include "load/text.h"

#include <cctype>
#include <random>
#include <span>
#include <string_view>

namespace respool::load {
namespace {

// clang-format off
constexpr std::string_view kPeople[] = {
    "I", "we", "my sister", "my neighbour", "our teacher", "a colleague", "my father", "the landlord",
    "an old friend", "the children", "my partner", "our coach", "the new manager", "my grandmother",
    "a cousin", "the whole team"};
constexpr std::string_view kVerbs[] = {
    "found", "borrowed", "repaired", "painted", "ordered", "photographed", "sold", "lost", "cleaned",
    "designed", "measured", "returned", "packed", "inherited", "compared", "delivered", "rented", "hid",
    "sketched", "tested", "donated", "carried", "built", "chose", "wrapped", "moved", "admired", "dropped"};
constexpr std::string_view kQualities[] = {
    "small", "wooden", "blue", "second-hand", "heavy", "beautiful", "broken", "cheap", "handmade", "noisy",
    "yellow", "foldable", "dusty", "modern", "strange", "sturdy", "striped", "tiny", "rusty", "spare",
    "bright", "narrow", "fragile", "plain", "round", "silver", "worn", "lovely"};
constexpr std::string_view kThings[] = {
    "bicycle", "piano", "tent", "bookshelf", "camera", "kettle", "jacket", "telescope", "canoe", "lamp",
    "notebook", "guitar", "suitcase", "carpet", "radio", "ladder", "chessboard", "mirror", "teapot", "map",
    "keyboard", "backpack", "clock", "bench", "printer", "kite", "basket", "helmet", "desk", "blanket"};
constexpr std::string_view kPlaces[] = {
    "at the market", "near the harbour", "in the attic", "behind the station", "on the way to work",
    "in Lisbon", "at the library", "by the lake", "in Nairobi", "outside the bakery", "at the campsite",
    "in Osaka", "across the river", "in the garage", "at the school fair", "in Montreal"};
constexpr std::string_view kTimes[] = {
    "yesterday", "last spring", "this morning", "on Tuesday", "after dinner", "before the holidays",
    "two weeks ago", "during the storm", "over the weekend", "in October", "around noon", "last night"};
constexpr std::string_view kOpenings[] = {
    "by the way,", "funny story:", "to be honest,", "believe it or not,", "as it happens,", "in the end,",
    "I forgot to say that", "it turns out that"};
constexpr std::string_view kQuestions[] = {
    "what would you pay for", "how do I look after", "where could I keep", "is it worth insuring",
    "can you help me describe", "do you know who sells", "should I travel with", "who might want"};

// Each letter stands for a word from one of the lists above, and N for a number.
constexpr std::string_view kShapes[] = {
    "P V a Q T L W.", "W P V the T L.", "O P V a Q T for N euros.", "K a Q T?", "P V N of them L.",
    "O P V the Q T, and P V the T W.", "K the T that P V W?", "the T L was too Q, so P V a Q one."};
// clang-format on

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed) {}

  void add_sentence(std::string& text) {
    const std::size_t start = text.size();
    for (const char symbol : pick(kShapes)) add(text, symbol);
    text[start] = static_cast<char>(std::toupper(text[start]));
    text += ' ';
  }

 private:
  // Knuth's MMIX constants. A Mersenne Twister would take longer to seed than a message takes to write.
  using Random = std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0>;

  void add(std::string& text, char symbol) {
    switch (symbol) {
      case 'P': text += pick(kPeople); break;
      case 'V': text += pick(kVerbs); break;
      case 'Q': text += pick(kQualities); break;
      case 'T': text += pick(kThings); break;
      case 'L': text += pick(kPlaces); break;
      case 'W': text += pick(kTimes); break;
      case 'O': text += pick(kOpenings); break;
      case 'K': text += pick(kQuestions); break;
      case 'N': text += std::to_string(2 + below(400)); break;
      default: text += symbol;
    }
  }

  std::size_t below(std::size_t bound) { return (random_() >> 32) % bound; }  // the low bits repeat soon
  std::string_view pick(std::span<const std::string_view> words) { return words[below(words.size())]; }

  Random random_;
};

}  // namespace

std::string generate_text(std::uint64_t seed, std::size_t bytes) {
  constexpr std::size_t kLongestSentenceBytes = 160;
  Writer writer(seed);
  std::string text;
  text.reserve(bytes + kLongestSentenceBytes);
  while (text.size() < bytes) writer.add_sentence(text);
  text.resize(bytes);
  if (text.ends_with(' ')) text.back() = '.';
  return text;
}

}  // namespace respool::load
