#include "load/simulator/embeddings.h"

#include <cctype>
#include <cmath>
#include <numeric>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/ranges.h>
#include <xxhash.h>

#include "events/fields.h"
#include "events/floats.h"
#include "events/json_writer.h"

namespace respool::load {
namespace {

constexpr std::size_t kMaxEmbeddingInputs = 2048;  // OpenAI's

std::vector<std::string> lower_case_words(const std::string& text) {
  std::vector<std::string> words;
  const auto ends_word = [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; };
  boost::split(words, boost::to_lower_copy(text), ends_word);
  std::erase(words, "");
  return words;
}

std::vector<float> bag_of_words(const std::vector<std::string>& words, std::size_t dimensions) {
  std::vector<float> counts(dimensions);
  for (const std::string& word : words) ++counts[XXH3_64bits(word.data(), word.size()) % dimensions];
  if (words.empty()) counts.front() = 1;
  const float length = std::sqrt(std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0F));
  for (float& count : counts) count /= length;
  return counts;
}

/// LangChain sends each text as a list of token numbers, which serve as words here.
std::vector<std::string> input_texts(Fields& request) {
  const Json& input = request.any("input");
  if (!input.is_array() || input.empty() || input.front().is_string()) return request.texts("input");
  if (input.front().is_number()) return {to_text(input)};
  std::vector<std::string> texts;
  for (const Json& tokens : input) texts.push_back(to_text(tokens));
  return texts;
}

}  // namespace

Result<std::string> simulated_embeddings(std::string_view request_body) {
  RESPOOL_TRY(request, parse_json(request_body));
  Fields fields(request);
  const std::vector<std::string> texts = input_texts(fields);
  const auto dimensions = static_cast<std::size_t>(fields.integer("dimensions", 384, 1, 8192));
  if (texts.empty() || texts.size() > kMaxEmbeddingInputs) {
    fields.refuse("input", fmt::format("must hold 1 to {} texts", kMaxEmbeddingInputs));
  }
  const bool is_base64 = fields.text("encoding_format") == "base64";
  RESPOOL_CHECK(fields.status());

  JsonWriter body;
  body.begin_object().key("object").text("list").key("model").text("simulated").key("data").begin_array();
  std::size_t tokens = 0;
  for (std::int64_t index = 0; const std::string& text : texts) {
    const std::vector<std::string> words = lower_case_words(text);
    tokens += words.size();
    body.begin_object().key("object").text("embedding").key("index").number(index++);
    const std::vector<float> vector = bag_of_words(words, dimensions);
    body.key("embedding")
        .raw(is_base64 ? fmt::format(R"("{}")", base64_of(vector))
                       : fmt::format("[{}]", fmt::join(vector, ",")));
    body.end_object();
  }
  body.end_array().key("usage").json({{"prompt_tokens", tokens}, {"total_tokens", tokens}});
  return body.end_object().take();
}

}  // namespace respool::load
