#include "cli/project/project.h"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cli/access_settings.h"
#include "cli/files.h"
#include "events/toml_file.h"
#include "graph/run_body.h"
#include "memory/search/field_path.h"

namespace respool::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto kImageKeys = std::to_array<std::string_view>(
    {"python_version", "node_version", "api_version", "base_image", "image_distro", "pip_config_file",
     "pip_installer", "source", "dockerfile_lines", "keep_pkg_tools", "_INTERNAL_docker_tag"});

constexpr std::string_view kUiOutput = ".langgraph_api/ui";  // where `langgraph dev` builds it too

std::string single_quoted(const std::string& text) {
  return fmt::format("'{}'", boost::replace_all_copy(text, "'", R"('\'')"));
}

/// Reads each section in turn. Mistakes go to the readers' shared status.
class ProjectReader {
 public:
  explicit ProjectReader(const fs::path& file) : project_{.file = file, .folder = file.parent_path()} {}

  Result<Project> read(Fields top) && {
    for (const char* key : {"store", "checkpointer", "http", "ui"}) project_.fixed[key] = top.any(key);
    project_.fixed["auth"] = top.has("auth");
    project_.fixed["graphs"] = top.child("graphs").keys();
    list_others(top, {"$schema", "graphs", "dependencies", "env", "auth", "encryption", "store",
                      "checkpointer", "http", "webhooks", "ui", "ui_config"});
    stop_for(top, "encryption", "data would be stored unencrypted");
    read_graphs(top.child("graphs"));
    read_dependencies(top);
    if (top.has("auth")) read_auth(top.child("auth"));
    read_store(top.child("store"));
    read_checkpointer(top.child("checkpointer"));
    read_http(top.child("http"));
    read_ui(top.child("ui"), top.object("ui_config"));
    if (top.has("webhooks"))
      note(top, "webhooks", "they go only to the hosts under [webhooks] in respool.toml");
    RESPOOL_CHECK(read_env(top));
    RESPOOL_CHECK(top.status());
    return std::move(project_);
  }

 private:
  void note(const Fields& section, std::string_view key, std::string_view reason) {
    project_.unhonoured.push_back(fmt::format("{} has no effect: {}", section.describe(key), reason));
  }

  static void stop_for(Fields& section, std::string_view key, std::string_view danger) {
    const Json& value = section.any(key);
    if (!value.empty() && value != false)
      section.refuse(key, fmt::format("is not supported, and without it {}", danger));
  }

  /// A key that differs from a known one only in its case or spaces was meant to have an effect.
  void list_others(Fields& section, const Names& known) {
    for (const std::string& key : section.keys()) {
      if (std::ranges::count(known, key) > 0 || !section.has(key)) continue;
      std::string plain = boost::to_lower_copy(key, std::locale::classic());
      std::erase(plain, ' ');
      if (std::ranges::count(known, plain) > 0)
        section.refuse(key, fmt::format("must be spelled \"{}\"", plain));
      if (plain.starts_with("auth") || plain.starts_with("encrypt") || plain.starts_with("disable_"))
        stop_for(section, key, "the server might allow more than the project means to");
      const bool is_for_image = std::ranges::count(kImageKeys, key) > 0;
      note(section, key, is_for_image ? "no image is built" : "this server has no such setting");
    }
  }

  /// "./file.py:name" or "package.module:name".
  std::string read_python_object(Fields& section, std::string_view key) const {
    std::string text = section.required_text(key);
    std::ranges::replace(text, '\\', '/');
    const std::size_t colon = text.rfind(':');
    const std::string source = text.substr(0, colon);
    const bool is_file = source.ends_with(".py");
    std::error_code unreadable;
    if (colon == std::string::npos || colon == 0 || colon + 1 == text.size()) {
      section.refuse(key, R"(must be "./file.py:name" or "package.module:name")");
    } else if (!is_file && source.find('/') != std::string::npos) {
      section.refuse(key, "must name a .py file, since only Python is hosted");
    } else if (is_file && !fs::is_regular_file(project_.folder / source, unreadable)) {
      section.refuse(key, fmt::format("names {}, which is not a file", (project_.folder / source).string()));
    }
    return text;
  }

  void read_graphs(Fields graphs) {
    if (graphs.keys().empty()) graphs.refuse("", "must name at least one graph");
    for (const std::string& name : graphs.keys()) {
      if (const auto sound = check_name("a graph's name", name, kMaxIdBytes); !sound)
        graphs.refuse(name, "is refused, as " + sound.error().message);
      const bool is_described = graphs.any(name).is_object();
      Fields graph = is_described ? graphs.child(name) : graphs;
      Json& entry = project_.for_workers["graphs"][name];
      entry["path"] = read_python_object(graph, is_described ? "path" : name);
      if (is_described && graph.has("description")) entry["description"] = graph.text("description");
      if (is_described) list_others(graph, {"path", "description"});
    }
  }

  void read_dependencies(Fields& top) {
    Names folders;
    Names packages;
    for (std::string& dependency : top.texts("dependencies")) {
      std::ranges::replace(dependency, '\\', '/');
      std::error_code unreadable;
      if (!dependency.starts_with('.') && !dependency.starts_with('/')) {
        packages.push_back(
            dependency.substr(0, dependency.find_first_of(":@")));  // a URL may hold a password
      } else if (fs::is_directory(project_.folder / dependency, unreadable)) {
        folders.push_back((project_.folder / dependency).string());
      } else {
        top.refuse("dependencies", fmt::format("names {}, which is not a folder", dependency));
      }
    }
    project_.for_workers["dependencies"] = folders;
    if (packages.empty()) return;
    project_.unhonoured.push_back(fmt::format("{} are not installed by the server: its Python must have {}",
                                              top.describe("dependencies"), fmt::join(packages, ", ")));
  }

  void read_auth(Fields auth) {
    list_others(auth, {"path", "disable_studio_auth", "cache", "openapi"});  // Studio has no way in here
    project_.for_workers["auth"] = read_python_object(auth, "path");
    project_.has_auth = true;
    if (auth.has("cache")) note(auth, "cache", "every request is authenticated");
    if (auth.has("openapi")) note(auth, "openapi", "/openapi.json describes the server's own keys");
  }

  static std::optional<Duration> read_default_ttl(Fields& ttl) {
    if (!ttl.has("default_ttl")) return std::nullopt;
    const Duration life = from_seconds(60 * ttl.number("default_ttl", 0, 0, kMaxDelaySeconds / 60));
    if (life <= Duration(0)) ttl.refuse("default_ttl", "must be a number of minutes above zero");
    return life;
  }

  /// Each thing goes when its time is up, so the settings of sweeps are met whatever they say.
  void read_store(Fields store) {
    list_others(store, {"index", "ttl", "path"});
    stop_for(store, "path", "memories would be kept in another place than the project's own store");
    if (store.has("index")) read_index(store.child("index"));
    Fields ttl = store.child("ttl");
    list_others(ttl, {"default_ttl", "refresh_on_read", "sweep_interval_minutes"});
    project_.store.ttl = read_default_ttl(ttl);
    project_.store.refreshes_on_read = ttl.flag("refresh_on_read", true);
    project_.for_workers["store_ttl"] = {{"default_ttl", ttl.any("default_ttl")},
                                         {"refresh_on_read", project_.store.refreshes_on_read}};
  }

  void read_index(Fields index) {
    list_others(index, {"embed", "dims", "fields"});
    const std::string given = index.required_text("embed");
    const std::string embed =
        given.find(".py:") == std::string::npos ? given : read_python_object(index, "embed");
    if (!index.has("dims")) index.refuse("dims", "is required");
    const std::int64_t dims = index.integer("dims", 1, 1, kMaxVectorDimensions);
    project_.for_workers["index"] = {{"embed", embed}, {"dims", dims}};
    project_.embedding_model = fmt::format("{}@{}", embed, dims);
    project_.store.search_mode = SearchMode::vector;
    if (Names fields = index.texts("fields"); !fields.empty()) project_.store.fields = std::move(fields);
    for (const std::string& field : index.texts("fields")) {
      if (const auto path = FieldPath::parse(field); !path)
        index.refuse("fields", "is not valid: " + path.error().message);
    }
  }

  void read_checkpointer(Fields checkpointer) {
    list_others(checkpointer, {"ttl", "serde", "path"});
    stop_for(checkpointer, "path", "threads would be kept in another place than the project's own saver");
    Fields ttl = checkpointer.child("ttl");
    list_others(ttl, {"default_ttl", "strategy", "sweep_interval_minutes", "sweep_limit"});
    const ExpiryStrategy strategy = read_expiry_strategy(ttl);
    if (const auto life = read_default_ttl(ttl)) project_.thread_life = ThreadLife{*life, strategy};
    Fields serde = checkpointer.child("serde");
    serde.flag("pickle_fallback");
    serde.any("allowed_json_modules");
    serde.any("allowed_msgpack_modules");
    serde.refuse_unknown();
    project_.for_workers["serde"] = checkpointer.object("serde");
  }

  /// There are no MCP or A2A routes to turn off, and no header is logged.
  void read_http(Fields http) {
    list_others(http, {"app", "cors", "configurable_headers", "logging_headers", "disable_mcp", "disable_a2a",
                       "disable_ui", "disable_webhooks"});
    stop_for(http, "app", "requests would pass none of the project's middleware");
    project_.sends_webhooks = !http.flag("disable_webhooks");
    project_.serves_ui = !http.flag("disable_ui");
    read_cors(http.child("cors"));
    read_run_headers(http.child("configurable_headers"));
  }

  /// The bundler does not read langgraph.json, but takes these two sections as variables.
  void read_ui(Fields ui, const Json& config) {
    for (const std::string& graph : ui.keys()) {
      ui.required_text(graph);
      project_.ui_folders[graph] = project_.folder / kUiOutput / "public" / graph;
    }
    std::string variables = "LANGGRAPH_UI=" + single_quoted(to_text(ui.json()));
    if (!config.empty()) variables += " LANGGRAPH_UI_CONFIG=" + single_quoted(to_text(config));
    project_.ui_command = fmt::format("cd {} && {} npx @langchain/langgraph-ui build -o {}",
                                      single_quoted(project_.folder.string()), variables, kUiOutput);
  }

  /// Both spellings are in LangGraph's documents.
  void read_run_headers(Fields choice) {
    const char* const includes = choice.has("include") ? "include" : "includes";
    const char* const excludes = choice.has("exclude") ? "exclude" : "excludes";
    project_.run_headers = {choice.has(includes) ? choice.texts(includes) : Names{"x-*"},
                            choice.texts(excludes)};
    choice.refuse_unknown();
  }

  void read_cors(Fields given) {
    list_others(given, {"allow_origins", "allow_origin_regex", "allow_methods", "allow_headers",
                        "allow_credentials", "expose_headers", "max_age"});
    http::Cors& cors = project_.cors;
    cors.origins = read_origins(given, "allow_origins");
    cors.methods = read_header_words(given, "allow_methods");
    cors.headers = read_header_words(given, "allow_headers");
    cors.exposed = read_header_words(given, "expose_headers");
    cors.allows_credentials = given.flag("allow_credentials");
    cors.max_age_seconds = given.integer("max_age", cors.max_age_seconds, 0, INT32_MAX);
    if (!given.has("allow_origin_regex")) return;
    auto pattern = http::origin_pattern(given.text("allow_origin_regex"));
    if (!pattern) return given.refuse("allow_origin_regex", "is not valid: " + pattern.error().message);
    cors.fits_pattern = std::move(*pattern);
  }

  /// Empty for any.
  static Names read_header_words(Fields& cors, std::string_view key) {
    const Names words = cors.texts(key);
    const auto is_plain = [](unsigned char c) { return std::isgraph(c) != 0; };
    if (!std::ranges::all_of(words, [&](const std::string& word) { return boost::all(word, is_plain); }))
      cors.refuse(key, "must list names that have no spaces");
    return std::ranges::count(words, "*") > 0 ? Names() : words;
  }

  Result<> read_env(Fields& top) {
    if (top.any("env").is_string()) {
      RESPOOL_CHECK(read_env_file(top));
    } else {
      read_env_map(top.child("env"));
    }
    if (!variable_or(project_.env, "LANGGRAPH_AES_KEY", "").empty())
      top.refuse("env",
                 "or the server's own has LANGGRAPH_AES_KEY, which is not supported: data would be stored "
                 "unencrypted");
    return {};
  }

  /// A project is often deployed without its .env, and given its variables by the platform.
  Result<> read_env_file(Fields& top) {
    const fs::path file = (project_.folder / top.text("env")).lexically_normal();
    if (std::error_code unreadable; !fs::exists(file, unreadable) && !unreadable) {
      note(top, "env", fmt::format("there is no file {}", file.string()));
      return {};
    }
    RESPOOL_TRY(text, read_text_file(file));
    RESPOOL_TRY(variables, parse_env_file(file.string(), text));
    project_.env = std::move(variables);
    return {};
  }

  void read_env_map(Fields env) {
    for (const std::string& name : env.keys()) {
      const Json& value = env.any(name);
      if (name.empty() || name.find('=') != std::string::npos) env.refuse(name, "is not a variable's name");
      if (env.has(name))
        project_.env[name] = value.is_number() || value.is_boolean() ? to_text(value) : env.text(name);
    }
  }

  Project project_;
};

/// A folder that the server's own settings name for a graph stays.
void add_ui_folders(const Project& project, UiFolders& folders) {
  if (!project.serves_ui) return folders.clear();
  for (const auto& [graph, folder] : project.ui_folders) {
    if (!folders.emplace(graph, folder).second) continue;
    std::error_code unreadable;
    if (fs::is_regular_file(folder / "entrypoint.js", unreadable)) {
      spdlog::info("the UI of {} is served as it was last built; after a change, run: {}", graph,
                   project.ui_command);
    } else {
      spdlog::warn("the UI of {} is not built yet; run: {}", graph, project.ui_command);
    }
  }
}

}  // namespace

Result<Project> read_project(const fs::path& place) {
  std::error_code unreadable;
  const fs::path path = fs::is_regular_file(place, unreadable) ? place : place / "langgraph.json";
  RESPOOL_TRY(file, read_source_file(path.lexically_normal()));
  const Fields top(file.json, [&file](const std::string& pointer) { return file.place(pointer); });
  return ProjectReader(fs::absolute(path).lexically_normal()).read(top);
}

std::function<Result<Variables>()> worker_environment(const Project& project) {
  return [file = project.file, fixed = project.fixed]() -> Result<Variables> {
    RESPOOL_TRY(now, read_project(file));
    if (now.fixed != fixed) {
      return fail(
          Code::invalid_argument,
          fmt::format("{} has changed in more than its code and env; restart the server", file.string()));
    }
    now.env["RESPOOL_PROJECT"] = to_text(now.for_workers);
    return std::move(now.env);
  };
}

Result<> apply_project(const Project& project, ServiceOptions& options) {
  if (project.has_auth && options.access.tokens) {
    return fail(
        Code::invalid_argument,
        "the project's auth handlers and [tokens] in the settings would both say who a user is; keep one");
  }
  const auto key = project.env.find("RESPOOL_API_KEY");
  if (options.api_key.empty() && key != project.env.end()) options.api_key = key->second;
  options.access.has_handlers = project.has_auth;
  options.access.run_headers = project.run_headers;
  add_ui_folders(project, options.access.ui_folders);
  const Names origins = std::exchange(options.access.cors, project.cors).origins;
  std::ranges::copy(origins, std::back_inserter(options.access.cors.origins));

  EngineOptions& engine = options.engine;
  // They reach the memory of any user_id, and no handler would be asked.
  engine.has_builtin_graphs = !project.has_auth;
  engine.store = project.store;
  engine.thread_life = project.thread_life;
  if (project.embedding_model) engine.embedder = {.model = *project.embedding_model, .is_hosted = true};
  if (!project.sends_webhooks) engine.webhooks.hosts.clear();
  return {};
}

}  // namespace respool::cli
