// Reads a JSON list of texts and prints what the built-in embedder makes of them, for test_reference.py.
// Usage: embedding_probe tokens FOLDER | embedding_probe vectors FOLDER RUNTIME
#include <future>
#include <iostream>
#include <sstream>

#include "models/embedding/builtin_embedder.h"
#include "models/embedding/model_folder.h"

namespace respool {
namespace {

Result<Json> tokens_of(const std::vector<std::string>& texts, const std::string& path) {
  RESPOOL_TRY(folder, ModelFolder::open(path));
  RESPOOL_TRY(tokenizer, folder.read_tokenizer());
  Json tokens;
  for (const std::string& text : texts) tokens.push_back(tokenizer.encode(text, folder.max_tokens));
  return tokens;
}

Result<Json> vectors_of(const std::vector<std::string>& texts, const EmbedderSettings& settings) {
  std::promise<Result<std::vector<Vector>>> answer;
  RESPOOL_TRY(embedder, open_builtin_embedder(settings));
  embedder->embed(texts, Embedder::Urgency::backlog,
                  [&](auto result) { answer.set_value(std::move(result)); });
  RESPOOL_TRY(vectors, answer.get_future().get());
  return Json(vectors);
}

}  // namespace
}  // namespace respool

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): a crash fails the test too
  using namespace respool;
  const std::vector<std::string> arguments(words + 1, words + count);
  std::ostringstream input;
  input << std::cin.rdbuf();
  const auto texts = parse_json(input.str()).value().get<std::vector<std::string>>();
  const Result<Json> output =
      arguments.at(0) == "tokens"
          ? tokens_of(texts, arguments.at(1))
          : vectors_of(texts, {.folder = arguments.at(1), .runtime = arguments.at(2)});
  std::cout << (output ? to_text(*output) : output.error().message);
  return output ? 0 : 1;
}
