#include "http/framing.h"

#include <initializer_list>
#include <iterator>

#include <fmt/compile.h>

#include "http/parser.h"

namespace respool::http {
namespace {

constexpr std::size_t kUsualHeadBytes = 256;

void append_escaped(std::string& out, std::string_view text) {
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 0x7f) {
      fmt::format_to(std::back_inserter(out), "%{:02X}", byte);
    } else {
      out += c;
    }
  }
}

void append_one_line(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out += text;
  for (const char line_break : {'\n', '\r'}) {
    for (auto at = out.find(line_break, start); at != std::string::npos; at = out.find(line_break, at)) {
      out[at] = ' ';
    }
  }
}

/// All of a head but the header that delimits the body, and the blank line.
void append_common_head(std::string& out, int status, const Fields& headers, Framing framing) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("HTTP/1.1 {} {}\r\n"), status, reason_phrase(status));
  for (const auto& [name, value] : headers) append_header(out, name, value);
  if (!framing.keep_alive) {
    out += "connection: close\r\n";
  } else if (!framing.is_http_1_1) {
    out += "connection: keep-alive\r\n";
  }
}

void append_default(std::string& out, const Fields& headers, std::string_view name, std::string_view value) {
  if (find(headers, name).empty()) append_header(out, name, value);
}

/// A field of an event, with its colon, and the text after it. With no field it is left out.
using Line = std::pair<std::string_view, std::string_view>;

void append_frame(std::string& out, std::initializer_list<Line> lines, Framing framing) {
  if (framing.head_only) return;
  std::size_t size = 1;
  for (const auto& [field, text] : lines) size += field.empty() ? 0 : field.size() + text.size() + 1;

  if (framing.is_http_1_1) fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:x}\r\n"), size);
  for (const auto& [field, text] : lines) {
    if (field.empty()) continue;
    out += field;
    append_one_line(out, text);
    out += '\n';
  }
  out += framing.is_http_1_1 ? "\n\r\n" : "\n";
}

}  // namespace

void append_header(std::string& out, std::string_view name, std::string_view value) {
  append_escaped(out, name);
  out += ": ";
  append_escaped(out, value);
  out += "\r\n";
}

void append_response(std::string& out, const Response& response, Framing framing) {
  out.reserve(out.size() + kUsualHeadBytes + response.body.size());
  append_common_head(out, response.status, response.headers, framing);
  if (response.status == 204 || response.status == 304) {
    out += "\r\n";
    return;
  }
  append_default(out, response.headers, "content-type", "application/json");
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("content-length: {}\r\n\r\n"), response.body.size());
  if (!framing.head_only) out += response.body;
}

void append_stream_head(std::string& out, const Fields& headers, Framing framing) {
  append_common_head(out, 200, headers, framing);
  append_default(out, headers, "content-type", "text/event-stream");
  append_default(out, headers, "cache-control", "no-store");
  append_default(out, headers, "x-accel-buffering", "no");  // nginx would hold tokens back
  out += framing.is_http_1_1 ? "transfer-encoding: chunked\r\n\r\n" : "\r\n";
}

void append_event(std::string& out, std::string_view name, std::string_view data, std::string_view id,
                  Framing framing) {
  append_frame(out, {{name.empty() ? "" : "event: ", name}, {"data: ", data}, {id.empty() ? "" : "id: ", id}},
               framing);
}

void append_socket_message(std::string& out, std::string_view data) {
  append_one_line(out, data);
  out += '\n';
}

void append_heartbeat(std::string& out, Framing framing) {
  append_frame(out, {{": ", "heartbeat"}}, framing);
}

void append_stream_end(std::string& out, Framing framing) {
  if (framing.is_http_1_1 && !framing.head_only) out += "0\r\n\r\n";
}

}  // namespace respool::http
