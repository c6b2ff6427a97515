#include <cmath>

#include <gmock/gmock.h>

#include "models/embedder.h"
#include "tests/models/stand_in.h"

namespace respool {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Urgency = Embedder::Urgency;

/// Answers last text first, with vectors whose slope is the text's length.
void reply_with_lengths(const Received& request, const Peer& peer) {
  const Json input = request.json().at("input");
  Json data;
  for (std::size_t i = input.size(); i-- > 0;) {
    data.push_back({{"index", i}, {"embedding", {1, input[i].get<std::string>().size()}}});
  }
  peer.reply(200, to_text({{"data", data}}));
}

std::vector<long> lengths_in(const Result<std::vector<Vector>>& vectors) {
  std::vector<long> lengths;
  for (const Vector& vector : vectors.value()) {
    EXPECT_NEAR(std::hypot(vector.at(0), vector.at(1)), 1, 1e-6);
    lengths.push_back(std::lround(vector[1] / vector[0]));
  }
  return lengths;
}

class ServiceEmbedderTest : public testing::Test {
 protected:
  void serve(StandIn::Script script) {
    embedder_.reset();
    settings_.base_url = server_.emplace(std::move(script)).url("/v1/");
    embedder_ = open_embedder(settings_, transport_).value();
  }
  Outcome<std::vector<Vector>> embed(std::vector<std::string> texts, Urgency urgency = Urgency::backlog) {
    Outcome<std::vector<Vector>> outcome;
    embedder_->embed(std::move(texts), urgency, outcome.callback());
    return outcome;
  }

  std::optional<StandIn> server_;
  Transport transport_;
  EmbedderSettings settings_{.api_key = "sk-very-secret", .model = "small", .first_backoff = 1ms};
  std::unique_ptr<Embedder> embedder_;
};

TEST_F(ServiceEmbedderTest, SendsBatchesAndPutsTheVectorsInOrder) {
  settings_.batch_size = 2;
  settings_.dimensions = 2;
  settings_.concurrency = 1;
  serve(reply_with_lengths);
  EXPECT_THAT(lengths_in(embed({"aaa", "bb", "", "dddd", "eeeee"}).get()), ElementsAre(3, 2, 1, 4, 5));
  EXPECT_TRUE(embed({}).get().value().empty());
  const auto requests = server_->requests();
  ASSERT_EQ(requests.size(), 3);
  EXPECT_EQ(requests[0].target, "/v1/embeddings");
  EXPECT_EQ(requests[0].headers.at("authorization"), "Bearer sk-very-secret");
  EXPECT_EQ(
      requests[0].json(),
      from_text(
          R"({"model": "small", "input": ["aaa", "bb"], "dimensions": 2, "encoding_format": "base64"})"));
  EXPECT_EQ(embedder_->name(), "small@2");
}

TEST_F(ServiceEmbedderTest, ReadsVectorsInBase64) {
  serve([](const Received& /*request*/, const Peer& peer) {
    peer.reply(200, R"({"data": [{"embedding": "AACAPwAAQEA="}]})");  // 1 and 3
  });
  EXPECT_THAT(lengths_in(embed({"aaa"}).get()), ElementsAre(3));
}

TEST_F(ServiceEmbedderTest, CutsLongTextsBetweenCharactersAndBoundsEachRequest) {
  serve(reply_with_lengths);
  const std::vector<std::string> texts(64, std::string(7999, 'a') + "é and more");
  EXPECT_EQ(lengths_in(embed(texts).get()), std::vector<long>(64, 7999));
  EXPECT_EQ(server_->requests().size(), 2);
}

TEST_F(ServiceEmbedderTest, ShrinksWhatTheServiceFindsTooLarge) {
  serve([](const Received& request, const Peer& peer) {
    if (request.json()["input"].size() > 2) return peer.reply(413, "too many");
    request.body.size() > 400 ? peer.reply(400, "too long") : reply_with_lengths(request, peer);
  });
  EXPECT_THAT(lengths_in(embed({"a", "bb", std::string(1000, 'c'), "ddd", "e"}).get()),
              ElementsAre(1, 2, 250, 3, 1));
}

TEST_F(ServiceEmbedderTest, CallsShareABatchButNotEachOthersRefusals) {
  settings_.concurrency = 1;
  std::promise<void> queued;
  serve([all_queued = queued.get_future().share()](const Received& request, const Peer& peer) {
    all_queued.wait();
    const bool is_refused = request.body.find("forbidden") != std::string::npos;
    is_refused ? peer.reply(400, "not that") : reply_with_lengths(request, peer);
  });
  embed({"first"});
  const auto bad = embed({"forbidden"});
  const auto good = embed({"fine"});
  transport_.post([&] { queued.set_value(); });
  EXPECT_EQ(error_of(bad.get()).code, Code::model_refused);
  EXPECT_THAT(lengths_in(good.get()), ElementsAre(4));
  EXPECT_EQ(server_->requests().at(1).json()["input"].size(), 2);
}

TEST_F(ServiceEmbedderTest, TriesAgainAfterARateLimit) {
  serve([](const Received& request, const Peer& peer) {
    request.number == 0 ? peer.reply(429, "slow down") : reply_with_lengths(request, peer);
  });
  EXPECT_THAT(lengths_in(embed({"abc"}).get()), ElementsAre(3));
}

TEST_F(ServiceEmbedderTest, AnErrorHidesTheKey) {
  serve([](const Received&, const Peer& peer) { peer.reply(401, R"({"error": "bad key sk-very-secret"})"); });
  const Error error = error_of(embed({"a"}).get());
  EXPECT_EQ(error.code, Code::model_refused);
  EXPECT_THAT(error.message, HasSubstr("HTTP 401: bad key [hidden]"));
}

TEST_F(ServiceEmbedderTest, BadRepliesAreErrorsThatNameTheCause) {
  const auto after_a_good_one = [](const std::string& second) {
    return R"({"data": [{"index": 0, "embedding": [1, 2]})" + second + "]}";
  };
  const std::map<std::string, std::string> causes{
      {"<html>", "JSON"},
      {R"({"error": "no such model"})", "no such model"},
      {after_a_good_one(""), "1 embeddings for 2 texts"},
      {after_a_good_one(R"(, {"index": 0, "embedding": [1, 2]})"), "repeated"},
      {after_a_good_one(R"(, {"index": -1, "embedding": [1, 2]})"), "out of range"},
      {after_a_good_one(R"(, {"embedding": [1, null]})"), "not a list of numbers"},
      {after_a_good_one(R"(, {"embedding": [0, 0]})"), "all zeros"},
      {after_a_good_one(R"(, {"embedding": [1, 1e99]})"), "not finite"},
      {after_a_good_one(R"(, {"embedding": [1, 2, 3]})"), "3 dimensions, expected 2"}};
  for (const auto& [body, cause] : causes) {
    serve([body = body](const Received&, const Peer& peer) { peer.reply(200, body); });
    const Error error = error_of(embed({"a", "b"}).get());
    EXPECT_EQ(error.code, Code::model_failed) << body;
    EXPECT_THAT(error.message, HasSubstr(cause));
  }
}

TEST_F(ServiceEmbedderTest, AQueryPassesAStuckBacklogAndClosingCancelsTheRest) {
  settings_.concurrency = 1;
  serve([](const Received& request, const Peer& peer) {
    request.json()["input"][0] == "query" ? reply_with_lengths(request, peer) : peer.hang();
  });
  const auto sent = embed({"sent"});
  const auto waiting = embed({"waiting"});
  EXPECT_THAT(lengths_in(embed({"query"}, Urgency::query).get()), ElementsAre(5));
  embedder_.reset();
  EXPECT_EQ(error_of(sent.get()).code, Code::cancelled);
  EXPECT_EQ(error_of(waiting.get()).code, Code::cancelled);
}

}  // namespace
}  // namespace respool
