#include "models/embedding/builtin_embedder.h"

#include <atomic>
#include <fstream>
#include <numeric>

#include <gmock/gmock.h>

#include "tests/models/stand_in.h"

namespace respool {
namespace {

using testing::HasSubstr;
namespace fs = std::filesystem;

float similarity(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

class BuiltinEmbedderTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(check_builtin_embedder(settings_)) << "run ./dev embedder";
    ASSERT_NE(mkdtemp(scratch_.data()), nullptr);
  }
  void TearDown() override { fs::remove_all(scratch_); }

  void use_own_folder(const std::string& weights) {
    fs::copy(default_builtin_embedder().folder / "tokenizer.json", scratch_, fs::copy_options::skip_existing);
    std::ofstream(scratch_ + "/model.onnx") << weights;
    settings_.folder = scratch_;
  }
  std::unique_ptr<Embedder> open() { return open_embedder(settings_, transport_).value(); }
  Result<std::vector<Vector>> embed(std::vector<std::string> texts) {
    const Outcome<std::vector<Vector>> outcome;
    const auto embedder = open();
    embedder->embed(std::move(texts), Embedder::Urgency::query, outcome.callback());
    return outcome.get();
  }

  Transport transport_;
  EmbedderSettings settings_ = default_builtin_embedder();
  std::string scratch_ = fs::temp_directory_path() / "respool-embedder-XXXXXX";
};

TEST_F(BuiltinEmbedderTest, TextsThatShareMeaningButNoWordsAreClose) {
  const auto vectors = embed({"My puppy barks", "A loud dog", "Quarterly tax returns"}).value();
  EXPECT_EQ(vectors.at(0).size(), 384);
  EXPECT_GT(similarity(vectors[0], vectors[1]), similarity(vectors[0], vectors[2]) + 0.3);
}

TEST_F(BuiltinEmbedderTest, AnyBytesGetAUnitVector) {
  const auto vectors = embed({"", "\xff\xc3 tea \xe4\xb8", "tea", std::string(1'000'000, 'x')}).value();
  for (const Vector& vector : vectors) EXPECT_NEAR(similarity(vector, vector), 1, 1e-5);
  EXPECT_NEAR(similarity(vectors.at(1), vectors.at(2)), 1, 1e-5);
  EXPECT_TRUE(embed({}).value().empty());
}

TEST_F(BuiltinEmbedderTest, AQueryOvertakesTheBacklogAndClosingCancelsTheRest) {
  constexpr int kCalls = 20'000;
  std::atomic<int> embedded = 0;
  std::atomic<int> cancelled = 0;
  auto embedder = open();
  for (int i = 0; i < kCalls; ++i) {
    embedder->embed({"one of many notes"}, Embedder::Urgency::backlog, [&](const auto& result) {
      if (result) ++embedded;
      if (error_of(result).code == Code::cancelled) ++cancelled;
    });
  }
  const Outcome<std::vector<Vector>> query;
  embedder->embed({"a question that is longer than the notes"}, Embedder::Urgency::query, query.callback());
  EXPECT_TRUE(query.get());
  embedder.reset();
  EXPECT_GT(cancelled, 0);
  EXPECT_EQ(embedded + cancelled, kCalls);
}

TEST_F(BuiltinEmbedderTest, TheNameFollowsTheFilesInTheFolder) {
  EXPECT_THAT(open()->name(), testing::StartsWith("all-MiniLM-L6-v2@"));
  use_own_folder("first weights");
  const std::string first = open()->name();
  settings_.folder /= "";
  EXPECT_EQ(open()->name(), first);
  use_own_folder("other weights");
  EXPECT_NE(open()->name(), first);
}

TEST_F(BuiltinEmbedderTest, MissingFilesAreNamedOnOpening) {
  settings_.folder = scratch_;
  EXPECT_THAT(error_of(open_embedder(settings_, transport_)).message, HasSubstr("must hold tokenizer.json"));
  settings_.runtime = scratch_ + "/absent.so";
  EXPECT_THAT(error_of(open_embedder(settings_, transport_)).message, HasSubstr("absent.so"));
}

TEST_F(BuiltinEmbedderTest, BrokenFilesFailEachCallWithTheCause) {
  use_own_folder("not a model");
  EXPECT_THAT(error_of(embed({"a"})).message, HasSubstr("model.onnx"));
  settings_.runtime = scratch_ + "/model.onnx";
  EXPECT_THAT(error_of(embed({"a"})).message, HasSubstr("cannot load ONNX Runtime"));
  std::ofstream(scratch_ + "/tokenizer.json") << R"({"model": {"type": "Unigram", "vocab": []}})";
  EXPECT_THAT(error_of(embed({"a"})).message, HasSubstr("WordPiece"));
}

TEST_F(BuiltinEmbedderTest, TokensArePooledAsTheFolderSays) {
  const Vector usual = embed({"My puppy barks"}).value().at(0);
  for (const auto& entry : fs::directory_iterator(settings_.folder))
    fs::create_symlink(entry.path(), scratch_ / entry.path().filename());
  settings_.folder = scratch_;
  const std::string name = open()->name();
  fs::remove(scratch_ + "/1_Pooling");  // or a link to the real one would be written through
  fs::create_directory(scratch_ + "/1_Pooling");
  const auto pool_by = [&](const std::string& mode) {
    std::ofstream(scratch_ + "/1_Pooling/config.json") << to_text({{"pooling_mode_" + mode, true}});
  };
  pool_by("mean_tokens");
  EXPECT_NEAR(similarity(embed({"My puppy barks"}).value().at(0), usual), 1, 1e-5);
  pool_by("cls_token");
  EXPECT_LT(similarity(embed({"My puppy barks"}).value().at(0), usual), 0.9);
  EXPECT_NE(open()->name(), name);
  pool_by("max_tokens");
  EXPECT_THAT(error_of(open_embedder(settings_, transport_)).message, HasSubstr("mean and CLS"));
}

}  // namespace
}  // namespace respool
