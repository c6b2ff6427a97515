#include "events/python_values.h"

#include <bit>

#include <fmt/format.h>

#include "events/json_writer.h"
#include "events/limits.h"
#include "events/msgpack.h"

namespace respool {
namespace {

using TokenKind = MsgpackToken::Kind;

constexpr std::string_view kMsgpackCodec = "msgpack";
constexpr std::uint64_t kLastObjectExtension = 5;  // these hold an array: module, class, fields
constexpr std::uint64_t kDeltaSnapshotExtension = 7;

struct PythonObject {
  std::string_view module;
  std::string_view name;
  MsgpackReader fields;
  std::uint64_t parts;  // the module, the name and the fields are three
};

std::optional<PythonObject> object_in(const MsgpackToken& token) {
  if (token.kind != TokenKind::extension || token.number > kLastObjectExtension) return std::nullopt;
  MsgpackReader body(token.bytes);
  const std::uint64_t parts = body.next().children();
  if (parts < 3) return std::nullopt;
  const std::string_view module = body.next().bytes;
  const std::string_view name = body.next().bytes;
  return PythonObject{module, name, body, parts};
}

void write_opaque(JsonWriter& out, std::string_view codec, std::size_t size) {
  out.begin_object().key("opaque").text(codec).key("bytes").json(size).end_object();
}

/// An object that was saved as its constructor's `count` arguments.
bool write_constructed(JsonWriter& out, PythonObject object, std::uint64_t count) {
  const auto number = [&object] { return static_cast<std::int64_t>(object.fields.next().number); };
  if (object.module.starts_with("pathlib")) {
    std::string path;
    for (; count > 0; --count) {
      if (!path.empty() && path.back() != '/') path += '/';
      path += object.fields.next().bytes;
    }
    out.text(path);
    return true;
  }
  if (object.module != "datetime" || count != 3) return false;
  const std::int64_t first = number();
  const std::int64_t second = number();
  const std::int64_t third = number();
  if (object.name == "date") {
    out.text(fmt::format("{:04}-{:02}-{:02}", first, second, third));
  } else if (object.name == "timedelta") {  // days, seconds and microseconds
    const double seconds = (static_cast<double>(first) * 86400) + static_cast<double>(second);
    out.json(seconds + (static_cast<double>(third) / 1e6));
  } else {
    return false;
  }
  return true;
}

/// What an object stands for is given back in the form that JSON readers expect, and a secret is hidden.
bool write_spelled(JsonWriter& out, PythonObject object) {
  if (object.module.starts_with("pydantic.") && object.name.starts_with("Secret")) {
    out.text("**********");
    return true;
  }
  // Our serializer puts a time's ISO 8601 text after its fields, and LangGraph's does not.
  if (object.module == "datetime" && object.parts == 4 &&
      MsgpackReader(object.fields).next().kind == TokenKind::map) {
    object.fields.skip();
    out.text(object.fields.next().bytes);
    return true;
  }
  const MsgpackToken field = object.fields.next();
  if (field.kind == TokenKind::array) return write_constructed(out, object, field.number);
  if (field.kind != TokenKind::text) return false;
  std::string text(field.bytes);
  if (object.module == "builtins" && object.name == "int") {
    out.json(parse_json(text).value_or(Json()));
    return true;
  }
  if (object.module != "uuid" || text.size() != 32) return false;
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  out.text(text);
  return true;
}

void write_python(JsonWriter& out, MsgpackReader& in, std::size_t depth);

void write_extension(JsonWriter& out, const MsgpackToken& token, std::size_t depth) {
  if (auto object = object_in(token)) {
    if (!write_spelled(out, *object)) write_python(out, object->fields, depth);
  } else if (token.number == kDeltaSnapshotExtension) {
    MsgpackReader body(token.bytes);
    write_python(out, body, depth);
  } else {
    write_opaque(out, kMsgpackCodec, token.bytes.size());
  }
}

/// Python's keys need not be text. Quoting a key that holds quoted keys would double its size each time.
void write_key(JsonWriter& out, MsgpackReader& in, std::size_t depth) {
  MsgpackReader key(in.skip());
  if (const MsgpackToken token = MsgpackReader(key).next(); token.kind == TokenKind::text) {
    out.key(token.bytes);
    return;
  }
  JsonWriter written;
  write_python(written, key, depth);
  std::string text = written.take();
  std::erase_if(text, [](char c) { return c == '"' || c == '\\'; });
  out.key(text);
}

void write_python(JsonWriter& out, MsgpackReader& in, std::size_t depth) {
  if (depth > kMaxJsonDepth / 2) return write_opaque(out, kMsgpackCodec, in.skip().size());
  const MsgpackToken token = in.next();
  switch (token.kind) {
    case TokenKind::nil: out.null(); break;
    case TokenKind::flag: out.json(token.number != 0); break;
    case TokenKind::natural: out.json(token.number); break;
    case TokenKind::negative: out.number(static_cast<std::int64_t>(token.number)); break;
    case TokenKind::real: out.json(std::bit_cast<double>(token.number)); break;
    case TokenKind::text: out.text(token.bytes); break;
    case TokenKind::binary: write_opaque(out, "bytes", token.bytes.size()); break;
    case TokenKind::extension: write_extension(out, token, depth + 1); break;
    case TokenKind::array:
      out.begin_array();
      for (std::uint64_t i = 0; i < token.number; ++i) write_python(out, in, depth + 1);
      out.end_array();
      break;
    case TokenKind::map:
      out.begin_object();
      for (std::uint64_t i = 0; i < token.number; ++i) {
        write_key(out, in, depth + 1);
        write_python(out, in, depth + 1);
      }
      out.end_object();
  }
}

/// Cuts around each part of some size, and every so often within a run of small ones. Where a cut falls
/// depends only on what comes before it, so appending to a value leaves its earlier pieces as they were.
class ValueCutter {
 public:
  static constexpr std::size_t kLargeBytes = 1024;  // a smaller part is not looked into

  explicit ValueCutter(const Blob& value) : value_(value), uncut_(value.bytes().data()) {}

  std::vector<Blob> cut() {
    cut_part(value_.bytes(), 0);
    cut_at(value_.bytes().data() + value_.size());
    return std::move(pieces_);
  }

 private:
  static constexpr std::size_t kOwnPieceBytes = 64;
  static constexpr std::ptrdiff_t kRunBytes = 256;
  static constexpr std::size_t kDeepest = 12;

  void cut_part(std::string_view part, std::size_t depth) {
    if (part.size() >= kLargeBytes && depth < kDeepest && cut_within(part, depth + 1)) return;
    const char* const start = part.data();
    const char* const end = start + part.size();
    if (part.size() >= kOwnPieceBytes) cut_at(start);
    if (part.size() >= kOwnPieceBytes || end - uncut_ >= kRunBytes) cut_at(end);
  }

  /// False if `part` has no parts, or is a message, which lists hold in one piece.
  bool cut_within(std::string_view part, std::size_t depth) {
    MsgpackReader in(part);
    const MsgpackToken token = in.next();
    const auto object = object_in(token);
    if (object && object->module.starts_with("langchain_core.messages")) return false;
    if (object || (token.kind == TokenKind::extension && token.number == kDeltaSnapshotExtension))
      return depth < kDeepest && cut_within(token.bytes, depth + 1);
    for (std::uint64_t left = token.children(); left > 0; --left) cut_part(in.skip(), depth);
    return token.children() > 0;
  }

  void cut_at(const char* place) {
    if (place > uncut_) pieces_.emplace_back(std::string_view(uncut_, place), value_.codec());
    uncut_ = place;
  }

  const Blob& value_;
  const char* uncut_;
  std::vector<Blob> pieces_;
};

}  // namespace

std::string python_to_json(const Blob& value) {
  if (value.codec() == "null") return "null";
  if (value.codec() == "json") {
    if (const auto json = parse_json(value.bytes())) return to_text(*json);
  }
  JsonWriter out;
  try {
    MsgpackReader in(value.bytes());
    value.codec() == kMsgpackCodec ? write_python(out, in, 0)
                                   : write_opaque(out, value.codec(), value.size());
  } catch (const DecodeError&) {
    out = {};
    write_opaque(out, value.codec(), value.size());
  }
  return out.take();
}

std::vector<Blob> cut_python_value(const Blob& value) try {
  if (value.codec() != kMsgpackCodec || value.size() < ValueCutter::kLargeBytes) return {};
  std::vector<Blob> pieces = ValueCutter(value).cut();
  if (pieces.size() == 1) pieces.clear();
  return pieces;
} catch (const DecodeError&) {
  return {};
}

}  // namespace respool
