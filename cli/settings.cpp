#include "cli/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "cli/access_settings.h"
#include "cli/commands.h"
#include "cli/operation_settings.h"
#include "cli/setting_variables.h"
#include "events/fields.h"
#include "events/limits.h"
#include "events/toml_file.h"
#include "gateway/agent_server/namespaces.h"
#include "graph/files/load.h"
#include "memory/extraction/document_task.h"
#include "memory/json/schema.h"
#include "models/embedding/builtin_embedder.h"
#include "models/tool_url.h"

namespace respool {
namespace {

using std::chrono::milliseconds;
using Headers = std::map<std::string, std::string>;

constexpr const char* kDefaultFile = "respool.toml";
constexpr const char* kWebSearch = "web_search";
constexpr const char* kOpenAiKey = "OPENAI_API_KEY";
constexpr const char* kTavilyKey = "TAVILY_API_KEY";

/// The variable without the space around it, such as the CR of a .env file. Empty counts as unset.
std::string environment(const std::string& name, const std::string& fallback = {}) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::string text = boost::trim_copy(std::string(value != nullptr ? value : ""));
  return text.empty() ? fallback : text;
}

Result<> check_environment_url(const std::string& name) {
  const std::string url = environment(name);
  if (url.empty()) return {};
  const auto origin = origin_of(url);
  if (!origin) return fail(Code::invalid_argument, fmt::format("{}: {}", name, origin.error().message));
  return {};
}

template <class T>
void check(Fields& table, std::string_view key, const Result<T>& result) {
  if (!result) table.refuse(key, "is not valid: " + result.error().message);
}

std::size_t read_count(Fields& table, std::string_view key, std::size_t fallback, std::int64_t max) {
  return static_cast<std::size_t>(table.integer(key, static_cast<std::int64_t>(fallback), 1, max));
}

void read_seconds(Fields& table, std::string_view key, milliseconds& value) {
  if (table.has(key)) value = milliseconds(std::llround(table.number(key, 1, 0.001, 86'400) * 1000));
}

Headers read_headers(Fields& table, bool may_have_openai_key) {
  Headers headers;
  Fields plain = table.child("headers");
  for (const std::string& name : plain.keys()) {
    headers[name] = plain.text(name);
    check(plain, name, check_header(name, headers[name]));
  }
  Fields secret = table.child("headers_env");
  for (const std::string& name : secret.keys()) {
    headers[name] = read_secret(secret, name, may_have_openai_key);
    check(secret, name, check_header(name, headers[name]));
  }
  return headers;
}

/// The keys that every outside service has. `settings` comes with its defaults.
void read_service(Fields& table, auto& settings, bool may_have_openai_key) {
  if (table.has("api_key_env")) settings.api_key = read_secret(table, "api_key_env", may_have_openai_key);
  settings.headers = read_headers(table, may_have_openai_key);
  settings.concurrency = read_count(table, "concurrency", settings.concurrency, 1'000'000);
  settings.max_attempts = static_cast<int>(table.integer("attempts", settings.max_attempts, 1, 100));
  read_seconds(table, "backoff_seconds", settings.first_backoff);
}

/// A service at the default model's base URL shares its key; any other gets only the key that it names.
void read_model_service(Fields& table, auto& settings, const ModelSettings& default_model) {
  check(table, "base_url", origin_of(settings.base_url));
  const bool is_default_service =
      endpoint_url(settings.base_url, "") == endpoint_url(default_model.base_url, "");
  if (is_default_service) settings.api_key = default_model.api_key;
  read_service(table, settings, is_default_service);
}

ModelSettings read_model(Fields& table, const ModelSettings& fallback) {
  ModelSettings model{.base_url = table.text("base_url", fallback.base_url), .model = table.text("model")};
  read_model_service(table, model, fallback);
  model.extra_body = table.object("extra_body");
  read_seconds(table, "timeout_seconds", model.deadline);
  read_seconds(table, "idle_timeout_seconds", model.idle_timeout);
  table.refuse_unknown();
  return model;
}

ModelSettings read_default_model(Fields default_table) {
  const std::string base_url =
      default_table.text("base_url", environment("OPENAI_BASE_URL", ModelSettings().base_url));
  ModelSettings default_model =
      read_model(default_table, {.base_url = base_url, .api_key = environment(kOpenAiKey)});
  if (default_model.model.empty()) default_model.model = environment("RESPOOL_MODEL");
  return default_model;
}

std::map<std::string, ModelSettings> read_models(Fields tables, const ModelSettings& default_model) {
  std::map<std::string, ModelSettings> models;
  if (!default_model.model.empty()) models[cli::kDefaultModel] = default_model;
  for (const std::string& name : tables.keys()) {
    if (name == cli::kDefaultModel) continue;
    Fields table = tables.child(name);
    models[name] = read_model(table, default_model);
    table.required_text("model");
  }
  return models;
}

/// `base_url` has no default, so that stored text goes only where the file says.
EmbedderSettings read_service_embedder(Fields& table, const ModelSettings& default_model) {
  EmbedderSettings embedder{.base_url = table.required_text("base_url"), .model = table.text("model")};
  read_model_service(table, embedder, default_model);
  if (table.has("dimensions")) embedder.dimensions = read_count(table, "dimensions", 1, 65'536);
  embedder.batch_size = read_count(table, "batch_size", embedder.batch_size, 2048);
  embedder.max_text_bytes = read_count(table, "max_text_bytes", embedder.max_text_bytes, kMebibyte);
  embedder.english_only = table.flag("english_only");
  read_seconds(table, "timeout_seconds", embedder.timeout);
  table.refuse_unknown();
  table.required_text("model");
  return embedder;
}

/// Missing files are a mistake only if the embedder `is_required`.
std::optional<EmbedderSettings> read_builtin_embedder(Fields& table, bool is_required) {
  EmbedderSettings embedder = default_builtin_embedder();
  embedder.folder = table.text("folder", embedder.folder.string());
  embedder.runtime = table.text("runtime", embedder.runtime.string());
  embedder.threads = read_count(table, "threads", embedder.threads, 256);
  embedder.english_only = table.flag("english_only", embedder.english_only);
  table.refuse_unknown();
  const Result<> found = check_builtin_embedder(embedder);
  if (found) return embedder;
  if (is_required) {
    table.refuse(
        "",
        fmt::format(
            "cannot start: {}; `respool embedder` or, in a clone, `./dev embedder` sets up the default one",
            found.error().message));
  }
  return std::nullopt;
}

Result<std::optional<EmbedderSettings>> read_embedder(Fields table, const ModelSettings& default_model) {
  std::string kind = environment("RESPOOL_EMBEDDER");
  if (!kind.empty() && kind != "none" && kind != "builtin") {
    return fail(Code::invalid_argument, R"(RESPOOL_EMBEDDER must be "none" or "builtin")");
  }
  if (!table.keys().empty()) {
    const std::vector<std::string> kinds{"builtin", "service", "none"};
    kind = kinds[table.choice("kind", kinds).value_or(table.has("base_url") || table.has("model") ? 1 : 0)];
  }
  if (kind == "none") return std::nullopt;
  if (kind == "service") return read_service_embedder(table, default_model);
  return read_builtin_embedder(table, kind == "builtin");
}

void read_tool_service(Fields& table, ToolSettings& tool) {
  tool.description = table.text("description", tool.description);
  read_service(table, tool, false);
  read_seconds(table, "timeout_seconds", tool.timeout);
  table.refuse_unknown();
}

ToolSettings read_search_tool(Fields& table) {
  ToolSettings tool = web_search_tool(environment(kTavilyKey));
  tool.url = table.text("base_url", environment("TAVILY_BASE_URL", tool.url));
  check(table, "base_url", origin_of(tool.url));
  read_tool_service(table, tool);
  if (tool.api_key.empty() && !table.has("api_key_env"))
    table.refuse("", "needs TAVILY_API_KEY or api_key_env");
  return tool;
}

ToolSettings read_http_tool(Fields& table) {
  const std::vector<std::string> methods{"POST", "GET", "PUT", "PATCH", "DELETE"};
  ToolSettings tool;
  tool.url = table.text("url");
  tool.method = methods[table.choice("method", methods).value_or(0)];
  tool.idempotent = table.flag("idempotent");
  if (table.has("parameters")) tool.parameters = table.object("parameters");
  read_tool_service(table, tool);
  table.required_text("url");
  check(table, "url", check_tool_url(tool.url));
  if (text_member(tool.parameters, "type") != "object") {
    table.refuse("parameters", "must be a JSON Schema with type = \"object\"");
  } else if (const auto schema = Schema::compile(tool.parameters); !schema) {
    table.refuse("parameters", "is refused, as " + schema.error().message);
  }
  return tool;
}

/// What model services accept as the name of a function.
bool is_tool_name(const std::string& name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, fits);
}

std::map<std::string, ToolSettings> read_tools(Fields tables) {
  std::vector<std::string> names = tables.keys();
  if (!environment(kTavilyKey).empty() && !tables.has(kWebSearch)) names.emplace_back(kWebSearch);

  std::map<std::string, ToolSettings> tools;
  for (const std::string& name : names) {
    if (!is_tool_name(name)) tables.refuse(name, "must be named with up to 64 letters, digits, '_' and '-'");
    Fields table = tables.child(name);
    const bool is_search = table.choice("kind", {"http", "tavily"}).value_or(name == kWebSearch ? 1 : 0) == 1;
    tools[name] = is_search ? read_search_tool(table) : read_http_tool(table);
  }
  return tools;
}

WebhookSettings read_webhooks(Fields table) {
  WebhookSettings webhooks;
  for (const std::string& entry : table.texts("hosts")) {
    const auto host = webhook_host(entry);
    check(table, "hosts", host);
    if (host) webhooks.hosts.push_back(*host);
  }
  read_service(table, webhooks, false);
  read_seconds(table, "timeout_seconds", webhooks.timeout);
  table.refuse_unknown();
  return webhooks;
}

/// Puts each schema that `given` names by its file in that name's place.
Result<> inline_schemas(Json& given, const std::filesystem::path& folder) {
  if (given.is_string()) {
    RESPOOL_TRY(file, read_source_file(folder / given.get<std::string>()));
    given = std::move(file.json);
  } else if (given.is_array()) {
    for (Json& element : given) RESPOOL_CHECK(inline_schemas(element, folder));
  }
  return {};
}

Result<> inline_schema_files(SourceFile& settings) {
  if (!member(settings.json, "extractors").is_object()) return {};
  const std::filesystem::path folder = std::filesystem::path(settings.name).parent_path();
  for (Json& table : settings.json["extractors"]) {
    for (const char* key : {"schema", "schemas"}) {
      if (table.contains(key)) RESPOOL_CHECK(inline_schemas(table[key], folder));
    }
  }
  return {};
}

std::map<std::string, Json> read_extractors(Fields tables) {
  std::map<std::string, Json> extractors;
  for (const std::string& name : tables.keys()) {
    Fields table = tables.child(name);
    read_document_task(table);
    table.refuse_unknown();
    extractors[name] = table.json();
  }
  return extractors;
}

UiFolders read_ui_folders(Fields table, const std::filesystem::path& base) {
  UiFolders folders;
  for (const std::string& graph : table.keys()) {
    const std::filesystem::path& folder = folders[graph] = base / table.required_text(graph);
    if (std::error_code unreadable; !std::filesystem::is_regular_file(folder / "entrypoint.js", unreadable))
      table.refuse(graph,
                   fmt::format("names {}, which is not a folder with an entrypoint.js", folder.string()));
  }
  return folders;
}

void read_upkeep(Fields& top, EngineOptions& engine) {
  if (top.has("compact_within_hours"))
    engine.compact_within = from_seconds(3600 * top.number("compact_within_hours", 1, 0, 1e5));
  if (!top.has("user_namespaces")) return;
  std::vector<Labels>& patterns = engine.user_namespaces.emplace();
  for (const std::string& pattern : top.texts("user_namespaces")) {
    patterns.push_back(dotted_labels(pattern));
    if (std::ranges::count(patterns.back(), kUserLabel) == 0 || !check_labels(patterns.back()))
      top.refuse("user_namespaces",
                 R"(must list patterns such as "memory.{{user_id}}", each with that label)");
  }
}

Result<SourceFile> read_settings_file(const std::optional<std::filesystem::path>& config_file) {
  if (config_file) return read_source_file(*config_file);
  std::error_code unreadable;
  if (std::filesystem::exists(kDefaultFile, unreadable)) return read_source_file(kDefaultFile);
  return SourceFile{};
}

}  // namespace

std::string read_secret(Fields& table, std::string_view key, bool may_have_openai_key) {
  const std::string variable = table.text(key);
  if (variable.empty()) return {};
  if (variable == kOpenAiKey && !may_have_openai_key) {
    table.refuse(
        key, "names OPENAI_API_KEY, which goes only to the default model's base URL; use another variable");
  }
  std::string secret = environment(variable);
  if (secret.empty()) table.refuse(key, "must name an environment variable that is set");
  return secret;
}

Result<ServerSettings> load_server_settings(const std::optional<std::filesystem::path>& config_file,
                                            const std::optional<std::filesystem::path>& graphs_dir) {
  RESPOOL_CHECK(check_environment_url("OPENAI_BASE_URL"));
  RESPOOL_CHECK(check_environment_url("TAVILY_BASE_URL"));
  RESPOOL_TRY(file, read_settings_file(config_file));
  RESPOOL_TRY(variables, SettingVariables::lay_over(file));
  RESPOOL_CHECK(inline_schema_files(file));
  Fields top(file.json, [&](const std::string& pointer) { return variables.place(file, pointer); });
  const std::filesystem::path folder = std::filesystem::path(file.name).parent_path();

  ServerSettings settings = read_operation(top, folder);
  ServiceOptions& options = settings.service;
  options.api_key = environment("RESPOOL_API_KEY");
  EngineOptions& engine = options.engine;
  engine.workers = read_count(top, "workers", engine.workers, 1024);
  const ModelSettings default_model = read_default_model(top.child("models").child(cli::kDefaultModel));
  engine.models = read_models(top.child("models"), default_model);
  RESPOOL_TRY(embedder, read_embedder(top.child("embedder"), default_model));
  engine.embedder = std::move(embedder);
  engine.tools = read_tools(top.child("tools"));
  engine.webhooks = read_webhooks(top.child("webhooks"));
  engine.extractors = read_extractors(top.child("extractors"));
  read_upkeep(top, engine);
  read_access(top, folder, options);
  options.access.ui_folders = read_ui_folders(top.child("ui"), folder);
  const std::string graphs_setting = top.text("graphs");
  top.refuse_unknown();
  RESPOOL_CHECK(top.status());

  settings.near_settings = near_settings(top.known_keys());

  if (graphs_dir || !graphs_setting.empty()) {
    RESPOOL_TRY(graphs, load_graph_files(graphs_dir.value_or(folder / graphs_setting)));
    std::ranges::move(graphs, std::back_inserter(engine.graphs));
  }
  return settings;
}

Result<ServiceOptions> load_settings(const std::optional<std::filesystem::path>& config_file,
                                     const std::optional<std::filesystem::path>& graphs_dir) {
  RESPOOL_TRY(settings, load_server_settings(config_file, graphs_dir));
  settings.service.engine.data = settings.data.empty() ? cli::kDefaultDataFolder : settings.data;
  return std::move(settings.service);
}

Result<std::filesystem::path> load_data_setting() {
  RESPOOL_TRY(file, read_settings_file(std::nullopt));
  RESPOOL_TRY(variables, SettingVariables::lay_over(file));
  Fields top(file.json, [&](const std::string& pointer) { return variables.place(file, pointer); });
  std::filesystem::path folder = top.text("data");
  RESPOOL_CHECK(top.status());
  return folder;
}

}  // namespace respool
