#include "cli/settings.h"

#include <cstdlib>
#include <fstream>

#include <gmock/gmock.h>

#include "cli/memory_limit.h"
#include "events/limits.h"

namespace respool {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
namespace fs = std::filesystem;

class SettingsTest : public testing::Test {
 protected:
  SettingsTest() {
    for (const char* name : {"OPENAI_BASE_URL", "OPENAI_API_KEY", "RESPOOL_MODEL", "RESPOOL_API_KEY",
                             "TAVILY_API_KEY", "TAVILY_BASE_URL", "OTHER_KEY", "RESPOOL_EMBEDDER"}) {
      unsetenv(name);
    }
    fs::current_path(mkdtemp(folder_.data()));
    set("XDG_CACHE_HOME", folder_.c_str());
  }
  ~SettingsTest() override {
    for (const std::string& name : set_) unsetenv(name.c_str());
    fs::current_path(started_in_);
    fs::remove_all(folder_);
  }

  void set(const char* name, const char* value) { setenv(set_.emplace_back(name).c_str(), value, 1); }
  static void pretend_to_install_embedder() {
    fs::create_directories("respool/embedder/all-MiniLM-L6-v2");
    for (const char* file :
         {"libonnxruntime.so", "all-MiniLM-L6-v2/model.onnx", "all-MiniLM-L6-v2/tokenizer.json"}) {
      std::ofstream(fs::path("respool/embedder") / file) << "stand-in";
    }
  }
  static Result<ServiceOptions> load(const std::string& text) {
    std::ofstream("respool.toml") << text;
    return load_settings({}, {});
  }
  static std::string refusal(const std::string& text) {
    const auto options = load(text);
    return options ? "accepted" : options.error().message;
  }

  std::vector<std::string> set_;
  fs::path started_in_ = fs::current_path();
  std::string folder_ = fs::temp_directory_path() / "respool-settings-XXXXXX";
};

TEST_F(SettingsTest, AKeyAloneMakesNoModel) {
  set("OPENAI_API_KEY", "sk-1");
  const auto engine = load_settings({}, {}).value().engine;
  EXPECT_TRUE(engine.models.empty());
  EXPECT_TRUE(engine.tools.empty());
}

TEST_F(SettingsTest, TheEnvironmentMakesAModelAndASearchTool) {
  set("RESPOOL_MODEL", "m");
  set("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
  set("OPENAI_API_KEY", "sk-1\r");
  set("RESPOOL_API_KEY", "admin");
  set("TAVILY_API_KEY", "tvly-1");
  set("TAVILY_BASE_URL", "http://127.0.0.1:2");
  const auto options = load_settings({}, {}).value();
  EXPECT_EQ(options.api_key, "admin");
  EXPECT_EQ(options.engine.models.at("default").base_url, "http://127.0.0.1:1/v1");
  EXPECT_EQ(options.engine.models.at("default").api_key, "sk-1");
  EXPECT_EQ(options.engine.tools.at("web_search").url, "http://127.0.0.1:2");
  EXPECT_EQ(options.engine.tools.at("web_search").api_key, "tvly-1");
  set("OPENAI_BASE_URL", "127.0.0.1:1");
  EXPECT_THAT(refusal(""), HasSubstr("OPENAI_BASE_URL"));
}

TEST_F(SettingsTest, TheFileWinsOverTheShorthands) {
  set("RESPOOL_MODEL", "from-environment");
  set("OTHER_KEY", "other");
  const auto engine = load(R"(
    memory_budget_mb = 3
    workers = 5
    [models.default]
    model = "from-file"
    timeout_seconds = 1.5
    extra_body = { seed = 1 }
    headers_env = { api-key = "OTHER_KEY" }
    [tools.find]
    url = "http://127.0.0.1:1/{id}"
    method = "GET"
    idempotent = true)")
                          .value()
                          .engine;
  EXPECT_EQ(engine.memory_budget_bytes, 3 * kMebibyte);
  EXPECT_EQ(engine.workers, 5U);
  const ModelSettings& model = engine.models.at("default");
  EXPECT_EQ(model.model, "from-file");
  EXPECT_EQ(model.deadline, 1500ms);
  EXPECT_EQ(model.extra_body.at("seed"), 1);
  EXPECT_EQ(model.headers.at("api-key"), "other");
  EXPECT_EQ(engine.tools.at("find").method, "GET");
  EXPECT_TRUE(engine.tools.at("find").idempotent);
}

TEST_F(SettingsTest, AnyKeyIsAVariableThatWinsOverTheFile) {
  set("RESPOOL__WORKERS", "7\r");
  set("RESPOOL__PORT", "");
  set("RESPOOL__CORS_ORIGINS", R"(["https://a.example", "https://b.example"])");
  set("RESPOOL__MODELS__CHEAP", R"({"headers": {"Api-Version": "2"}})");
  set("RESPOOL__MODELS__CHEAP__MODEL", "qwen3:4b");
  const auto options = load("workers = 5\nport = 9\n[models.cheap]\nmodel = 'm'\nattempts = 2").value();
  EXPECT_EQ(options.engine.workers, 7U);
  EXPECT_EQ(options.port, 9);
  EXPECT_EQ(options.access.cors.origins.size(), 2U);
  const ModelSettings& model = options.engine.models.at("cheap");
  EXPECT_EQ(model.model, "qwen3:4b");
  EXPECT_EQ(model.headers.at("Api-Version"), "2");
  EXPECT_EQ(model.max_attempts, 2);
}

TEST_F(SettingsTest, AMistakeInAVariableNamesIt) {
  const auto refusal_with = [this](const char* name, const char* value, const char* file = "") {
    set(name, value);
    std::string message = refusal(file);
    unsetenv(name);
    return message;
  };
  EXPECT_EQ(refusal_with("RESPOOL__WORKRES", "2"),
            R"(RESPOOL__WORKRES: "workres" is not a known key; did you mean "workers"?)");
  EXPECT_THAT(refusal_with("RESPOOL__LIMTS__BURST", "2"),
              HasSubstr(R"(RESPOOL__LIMTS__BURST: "limts" is not)"));
  EXPECT_THAT(refusal_with("RESPOOL__WORKERS", "many", "workers = 2"),
              HasSubstr(R"(RESPOOL__WORKERS: "workers" must)"));
  EXPECT_THAT(refusal_with("RESPOOL__CORS_ORIGINS", "[a, b]"), HasSubstr("must be JSON"));
  EXPECT_THAT(refusal_with("RESPOOL__LIMITS__BURST", "2", "[limits]\nbrust = 2"),
              HasSubstr("respool.toml:2"));
}

TEST_F(SettingsTest, BudgetsFollowTheMemoryLimit) {
  const auto options = load("memory_limit_mb = 256").value();
  EXPECT_EQ(options.engine.memory_budget_bytes, 32 * kMebibyte);
  EXPECT_EQ(options.engine.requests_in_all, 4096U);
  EXPECT_EQ(options.body_budget_bytes, 16 * kMebibyte);
}

TEST_F(SettingsTest, TheMemoryLimitIsTheLeastOfTheCgroups) {
  const auto limit_after = [this](const fs::path& file, const std::string& text) {
    fs::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
    return memory_limit(folder_);
  };
  const std::size_t machine =
      limit_after("proc/self/cgroup", "4:memory:/docker/1\n3:cpu:/\n0::/a.slice/b:c.service");
  EXPECT_GT(machine, 100 * kMebibyte);
  EXPECT_EQ(limit_after("sys/fs/cgroup/a.slice/b:c.service/memory.max", "max"), machine);
  EXPECT_EQ(limit_after("sys/fs/cgroup/a.slice/b:c.service/memory.max", "900"), 900U);
  EXPECT_EQ(limit_after("sys/fs/cgroup/other.slice/memory.max", "1"), 900U);
  EXPECT_EQ(limit_after("sys/fs/cgroup/a.slice/memory.high", "800"), 800U);
  EXPECT_EQ(limit_after("sys/fs/cgroup/memory.max", "700"), 700U);
  EXPECT_EQ(limit_after("sys/fs/cgroup/memory/memory.limit_in_bytes", "600"), 600U);
  EXPECT_EQ(limit_after("sys/fs/cgroup/memory/docker/1/memory.limit_in_bytes", "500"), 500U);
}

TEST_F(SettingsTest, TheOpenAiKeyGoesOnlyToTheDefaultModelsBaseUrl) {
  set("OPENAI_API_KEY", "sk-1");
  const std::string elsewhere = "[models.far]\nmodel = 'm'\nbase_url = 'http://127.0.0.1:1'\n";
  const auto models = load("[models.near]\nmodel = 'm'\n" + elsewhere).value().engine.models;
  EXPECT_EQ(models.at("near").api_key, "sk-1");
  EXPECT_EQ(models.at("far").api_key, "");
  for (const std::string& table : {elsewhere, std::string("[tools.t]\nurl = 'http://127.0.0.1:1'\n")}) {
    EXPECT_THAT(refusal(table + "api_key_env = 'OPENAI_API_KEY'"), HasSubstr("goes only to"));
    EXPECT_THAT(refusal(table + "headers_env = { x = 'OPENAI_API_KEY' }"), HasSubstr("goes only to"));
  }
}

TEST_F(SettingsTest, AMistakeIsReportedWithItsPlace) {
  EXPECT_EQ(refusal("\uFEFF[models.a]\r\n\r\nmodle = 'm'\r\n"),
            R"(respool.toml:3: "models.a.modle" is not a known key; did you mean "model"?)");
  EXPECT_THAT(refusal("worker = 2"), HasSubstr(R"(did you mean "workers")"));
  EXPECT_THAT(refusal("workers = '2'"), HasSubstr("must be a whole number"));
  EXPECT_THAT(refusal("[models.a]"), HasSubstr(R"("models.a.model" is required)"));
  EXPECT_THAT(refusal("[models.default]\nheaders = { a = \"b\\nc\" }"), HasSubstr("line break"));
  EXPECT_THAT(refusal("[tools.t]\nurl = 'http://{host}/'"), HasSubstr("only in the URL's path"));
  EXPECT_THAT(refusal("[tools.'a b']"), HasSubstr("must be named"));
  EXPECT_THAT(refusal("[tools.web_search]"), HasSubstr("TAVILY_API_KEY"));
  EXPECT_FALSE(load_settings("missing.toml", {}));
}

TEST_F(SettingsTest, AKeyWrittenInPlaceOfItsVariableIsNotQuoted) {
  EXPECT_EQ(refusal("[models.default]\napi_key_env = 'sk-canary'"),
            R"(respool.toml:2: "models.default.api_key_env" must name an environment variable that is set)");
}

TEST_F(SettingsTest, TheDefaultEmbedderIsBuiltInOrNoneAndNeverAService) {
  set("OPENAI_API_KEY", "sk-1");
  set("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
  EXPECT_FALSE(load("").value().engine.embedder);
  pretend_to_install_embedder();
  const EmbedderSettings embedder = load("").value().engine.embedder.value();
  EXPECT_EQ(embedder.base_url, "");
  EXPECT_TRUE(embedder.english_only);
  EXPECT_THAT(refusal("[embedder]\nmodel = 'small'"), HasSubstr("embedder.base_url"));
}

TEST_F(SettingsTest, TheFileThenTheEnvironmentChoosesTheEmbedder) {
  set("RESPOOL_EMBEDDER", "builtin");
  EXPECT_THAT(refusal(""), HasSubstr("./dev embedder"));
  pretend_to_install_embedder();
  EXPECT_FALSE(load("[embedder]\nkind = 'none'").value().engine.embedder);
  set("RESPOOL_EMBEDDER", "none");
  EXPECT_FALSE(load("").value().engine.embedder);
  EXPECT_EQ(load("[embedder]\nthreads = 2").value().engine.embedder.value().threads, 2);
  EXPECT_THAT(refusal("[embedder]\nfolder = 'absent'"), HasSubstr("absent must hold"));
  EXPECT_THAT(refusal("[embedder]\nfoldr = 'absent'"), HasSubstr("did you mean \"folder\""));
  set("RESPOOL_EMBEDDER", "off");
  EXPECT_THAT(refusal(""), HasSubstr("RESPOOL_EMBEDDER must be"));
}

TEST_F(SettingsTest, AnEmbedderSharesTheKeyOnlyAtTheDefaultModelsBaseUrl) {
  set("OPENAI_API_KEY", "sk-1");
  set("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
  const auto embedder_at = [](const std::string& url) {
    return load("[embedder]\nmodel = 'small'\ndimensions = 8\nbase_url = '" + url + "'")
        .value()
        .engine.embedder.value();
  };
  EXPECT_EQ(embedder_at("http://127.0.0.1:1/v1").api_key, "sk-1");
  EXPECT_EQ(embedder_at("http://127.0.0.1:2/v1").api_key, "");
  EXPECT_EQ(embedder_at("http://127.0.0.1:2/v1").dimensions, 8);
}

}  // namespace
}  // namespace respool
