#include "graph/replay/export_file.h"

#include <set>

#include <fmt/format.h>

#include "events/limits.h"
#include "graph/replay/export_codec.h"
#include "graph/saver/metadata.h"

namespace respool {
namespace {

constexpr int kExportVersion = 1;

void check_steps(const ThreadEvent& event) {
  const auto* saved = std::get_if<CheckpointSaved>(&event);
  if (saved && !(is_step_number(saved->header.step) && is_step_number(saved->header.stop)))
    throw DecodeError("its step is out of range");
  const auto* queued = std::get_if<RunQueued>(&event);
  if (queued && !is_step_number(queued->run.recursion_limit))
    throw DecodeError("its recursion limit is out of range");
}

/// Takes an export line by line. Throws what ExportReader does.
class ExportParser {
 public:
  void take(const Json& line) {
    if (!promised_) return take_heading(line);
    if (line.contains(kExportMark))
      throw DecodeError("a second export begins here, and a file holds one thread");
    if (!line.contains("time")) throw DecodeError("it has no \"time\"");
    RecordedEvent& recorded = recording_.events.emplace_back();
    ExportReader::read(line.at("time"), recorded.time);
    recorded.event = event_in(line);
    check(recorded.event);
    check_steps(recorded.event);
  }

  Result<Recording> finish() {
    if (!promised_) return fail(Code::invalid_argument, "the export is empty");
    if (*promised_ == recording_.events.size() && is_described_) return std::move(recording_);
    return fail(Code::invalid_argument,
                fmt::format("the export is not whole: it should have {} events, and has {}", *promised_,
                            recording_.events.size()));
  }

 private:
  void take_heading(const Json& line) {
    const Json& version = member(line, kExportMark);
    if (version.is_null()) throw DecodeError("this is no file that `respool export` wrote");
    if (version != kExportVersion) {
      throw DecodeError(fmt::format("its format is version {}, and this Respool reads version {}",
                                    to_text(version), kExportVersion));
    }
    line.at("thread_id").get_to(recording_.thread.text);
    promised_ = ExportReader::whole_number<std::size_t>(line.at("events"));
  }

  ThreadEvent event_in(const Json& line) {
    std::optional<ThreadEvent> event;
    boost::mp11::mp_for_each<ThreadEvent>([&]<class Event>(Event typed) {
      const Json& members = member(line, Event::kType);
      if (members.is_null()) return;
      reader_.read(members, typed);
      event = std::move(typed);
    });
    if (!event) throw DecodeError("it holds no known event");
    return std::move(*event);
  }

  /// Refuses what no thread could have logged, where those who fold events rely on that.
  void check(const ThreadEvent& event) {
    const auto* described = std::get_if<ThreadDescribed>(&event);
    is_described_ |= described != nullptr;
    if (described && (described->metadata.size() > kMaxMetadataBytes ||
                      !parse_json(described->metadata).value_or(Json()).is_object()))
      throw DecodeError("the thread's metadata is no JSON object, or too large");
    if (std::holds_alternative<ThreadDeleted>(event)) throw DecodeError("the thread is deleted");
    if (const auto* queued = std::get_if<RunQueued>(&event); queued && !runs_.insert(queued->run.id).second)
      throw DecodeError("a run is queued twice");
    if (const auto* dropped = std::get_if<RunDropped>(&event)) runs_.erase(dropped->run);
    const auto* started = std::get_if<RunStarted>(&event);
    const auto* ended = std::get_if<RunEnded>(&event);
    if ((started && !runs_.contains(started->run)) || (ended && !runs_.contains(ended->run)))
      throw DecodeError("its run was never queued");
  }

  ExportReader reader_;
  Recording recording_{.is_foreign = true};
  std::optional<std::size_t> promised_;  // how many events the first line says that there are
  std::set<RunId> runs_;
  bool is_described_ = false;
};

Result<> take_line(ExportParser& parser, std::string_view line) try {
  RESPOOL_TRY(json, parse_json(line));
  parser.take(json);
  return {};
} catch (const std::exception& error) {
  return fail(Code::invalid_argument, error.what());
}

}  // namespace

std::string write_export(const Recording& recording) {
  std::string lines;
  std::size_t count = 0;
  ExportWriter writer;
  for (auto [time, event] : recording.events) {
    // A webhook's URL often holds a token.
    if (std::holds_alternative<WebhookQueued>(event) || std::holds_alternative<WebhookTried>(event)) continue;
    if (auto* queued = std::get_if<RunQueued>(&event)) queued->run.webhook.clear();
    JsonWriter out;
    out.begin_object().key("time").text(iso_time(time));
    std::visit([&](const auto& typed) { writer.write(out.key(typed.kType), typed); }, event);
    lines.append(out.end_object().take()).push_back('\n');
    ++count;
  }
  JsonWriter heading;
  heading.begin_object().key(kExportMark).number(kExportVersion).key("thread_id").text(recording.thread.text);
  return heading.key("events").json(count).end_object().take() + '\n' + lines;
}

Result<Recording> read_export(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  ExportParser parser;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    if (line.find("}\r{") != std::string_view::npos)
      return fail(Code::invalid_argument, "the export's lines end in CR alone; they must end in LF or CRLF");
    if (const auto taken = take_line(parser, line); !taken)
      return fail(Code::invalid_argument,
                  fmt::format("line {} of the export: {}", number, taken.error().message));
  }
  return parser.finish();
}

}  // namespace respool
