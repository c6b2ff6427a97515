// Generative UI: the tags that the SDK's LoadExternalComponent puts into its page, and the bundles that they
// load. See docs/streams.md.

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "gateway/routes.h"

namespace respool {
namespace {
namespace ui {

namespace fs = std::filesystem;

// All that the bundler writes. No other name is ever joined to a folder, so no request can leave it.
constexpr std::string_view kScript = "entrypoint.js";
constexpr std::string_view kStyles = "entrypoint.css";

/// One of the two files of the graph that the request's path names.
Result<fs::path> find_file(const Exchange& exchange, std::string_view name) {
  const std::string& graph = exchange.parameters.front();
  const UiFolders& folders = exchange.access.ui_folders();
  const auto folder = folders.find(graph);
  std::error_code unreadable;
  if (folder != folders.end() && (name == kScript || name == kStyles) &&
      fs::is_regular_file(folder->second / name, unreadable))
    return folder->second / name;
  return fail(Code::not_found, fmt::format("UI not found for graph '{}'", graph));
}

/// For between the double quotes of an attribute. "{" goes too, so that only our placeholder reads as one.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"'{").find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

/// The global variable that the bundler gives a graph's script. It replaces UTF-16 units, not bytes.
std::string global_of(std::string_view graph) {
  std::string name = "__LGUI_";
  for (const unsigned char c : graph) {
    if (c >= 0x80 && c < 0xC0) continue;
    name.append(c >= 0xF0 ? 2 : 1, c < 0x80 && std::isalnum(c) != 0 ? static_cast<char>(c) : '_');
  }
  return name;
}

/// The page may be another site's, so a bare path would not do. The scheme is left to the page, unless this
/// server is reached directly on loopback, where it has no TLS.
Result<std::string> origin_for_page(const http::Request& request) {
  const std::string_view host = http::find(request.headers, "host");
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-._:[]").find(static_cast<char>(c)) != std::string::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, fits))
    return fail(Code::invalid_argument, "the Host header must be a host name or an address, and any port");
  const std::size_t port = host.rfind(':');
  const bool is_direct = port != std::string_view::npos && http::is_loopback(host.substr(0, port)) &&
                         http::find(request.headers, "x-forwarded-proto").empty();
  return fmt::format("{}//{}", is_direct ? "http:" : "", host);
}

Result<> give_tags(Exchange& exchange) {
  Fields fields(exchange.body);
  const Json component = fields.required_text("name");
  RESPOOL_CHECK(fields.status());
  RESPOOL_CHECK(find_file(exchange, kScript));
  RESPOOL_TRY(origin, origin_for_page(exchange.request));
  const std::string& graph = exchange.parameters.front();
  const std::string base = fmt::format("{}/ui/{}", origin, http::url_encode(graph));

  std::string tags;
  if (find_file(exchange, kStyles))
    tags = fmt::format("<link rel=\"stylesheet\" href=\"{}/{}\">\n", base, kStyles);
  // The SDK puts the id of the component's element in the placeholder's place.
  tags += fmt::format(R"html(<script src="{}/{}" onload="{}.render({}, '{}')"></script>)html", base, kScript,
                      global_of(graph), escaped(to_text(component)), "{{shadowRootId}}");
  exchange.responder->respond(
      {.body = std::move(tags),
       .headers = {{"content-type", "text/html; charset=utf-8"}, {"content-security-policy", "sandbox"}}});
  return {};
}

/// A page asks for the files again with each component that it shows, and they may be built again at any
/// time.
std::string etag_of(const fs::path& file) {
  std::error_code unreadable;
  const auto written = fs::last_write_time(file, unreadable).time_since_epoch().count();
  return fmt::format(R"("{}-{}")", fs::file_size(file, unreadable), written);
}

Result<> give_file(Exchange& exchange) {
  const std::string& name = exchange.parameters.back();
  RESPOOL_TRY(file, find_file(exchange, name));
  const std::string etag = etag_of(file);
  http::Response response{.headers = {{"content-type", name == kScript ? "text/javascript; charset=utf-8"
                                                                       : "text/css; charset=utf-8"},
                                      {"x-content-type-options", "nosniff"},
                                      {"cache-control", "no-cache"},
                                      {"etag", etag}}};
  if (http::find(exchange.request.headers, "if-none-match").find(etag) != std::string_view::npos) {
    response.status = 304;
  } else {
    const std::ifstream input(file, std::ios::binary);
    if (!input) return fail(Code::internal, fmt::format("the server cannot read this graph's {}", name));
    response.body = (std::ostringstream() << input.rdbuf()).str();
  }
  exchange.responder->respond(std::move(response));
  return {};
}

}  // namespace ui
}  // namespace

Routes ui_routes() {
  return {
      {"POST", "/ui/*", ui::give_tags, Needs::reader},
      {"GET", "/ui/*/*", ui::give_file, Needs::nothing},  // a script tag sends no credentials
  };
}

}  // namespace respool
