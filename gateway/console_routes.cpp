// The console's own files. They hold no data, so they need no key; the page asks for one.

#include <algorithm>
#include <array>

#include "gateway/routes.h"

// cmake/console.cmake has the linker make an object of each file, with a symbol at either end.
#define RESPOOL_CONSOLE_FILE(symbol)                                       \
  extern "C" const char symbol##_start[] asm("_binary_" #symbol "_start"); \
  extern "C" const char symbol##_end[] asm("_binary_" #symbol "_end")

RESPOOL_CONSOLE_FILE(index_html);
RESPOOL_CONSOLE_FILE(console_js);
RESPOOL_CONSOLE_FILE(console_css);
RESPOOL_CONSOLE_FILE(icon_svg);

namespace respool {
namespace {

// Only this server's own files run or load, and Trusted Types refuse any string that is used as HTML.
constexpr const char* kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct ConsoleFile {
  std::string_view name;
  const char* type;
  const char* start;
  const char* end;
};

constexpr auto kConsoleFiles = std::to_array<ConsoleFile>({
    {"", "text/html; charset=utf-8", index_html_start, index_html_end},
    {"console.js", "text/javascript; charset=utf-8", console_js_start, console_js_end},
    {"console.css", "text/css; charset=utf-8", console_css_start, console_css_end},
    {"icon.svg", "image/svg+xml", icon_svg_start, icon_svg_end},
});

Result<> console_file(Exchange& exchange) {
  const std::string name = exchange.parameters.empty() ? "" : exchange.parameters[0];
  const auto file = std::ranges::find(kConsoleFiles, std::string_view(name), &ConsoleFile::name);
  if (file == kConsoleFiles.end()) return fail(Code::not_found, "the console has no such file; it is at /");
  exchange.responder->respond({.body = std::string(file->start, file->end),
                               .headers = {{"content-type", file->type},
                                           {"content-security-policy", kConsolePolicy},
                                           {"x-content-type-options", "nosniff"},
                                           {"referrer-policy", "no-referrer"},
                                           {"cache-control", "no-cache"}}});
  return {};
}

}  // namespace

Routes console_routes() {
  return {
      {"GET", "/", console_file, Needs::nothing},
      {"GET", "/console/*", console_file, Needs::nothing},
  };
}

}  // namespace respool
