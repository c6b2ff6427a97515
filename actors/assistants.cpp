#include "actors/assistants.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "actors/services.h"
#include "graph/run_body.h"

namespace respool {
namespace {

constexpr std::size_t kRememberedAssistantBytes = 8 * kMebibyte;
constexpr const char* kHighestVersion = "highest_version";  // stored with it, and never shown

Labels assistant_labels() { return {"assistants"}; }

Json shown_assistant(std::string_view stored) {
  Json assistant = from_text(stored);
  assistant.erase(kHighestVersion);
  return assistant;
}

Error no_assistant(const std::string& id) {
  return {Code::not_found, fmt::format("there is no assistant \"{}\"", id)};
}

Json new_assistant(const std::string& id, Time now) {
  return {{"assistant_id", id},          {"name", "Untitled"},          {"description", nullptr},
          {"config", Json::object()},    {"context", Json::object()},   {"metadata", Json::object()},
          {"created_at", iso_time(now)}, {"updated_at", iso_time(now)}, {"version", 1}};
}

/// Making an older version the latest stores it again, so the oldest revision of each number is the version.
void add_versions(const ItemRows& rows, const std::string& id, std::map<std::int64_t, Json>& versions) {
  rows.for_each_revision_of(id, Time::max(), [&](const ItemRow& row) {
    if (row.value.empty()) return false;  // what came before was another assistant
    Json version = shown_assistant(row.value);
    version["created_at"] = version["updated_at"];
    const std::int64_t number = version["version"];
    versions[number] = std::move(version);
    return true;
  });
}

bool clears_assistant(const ClearancePtr& clearance, const Json& assistant) {
  return !clearance || clearance->assistants.admits(member(assistant, "metadata"));
}

void configure_run(StartRun& run, const Json& assistant) {
  const Json& config = member(assistant, "config");
  run.graph = text_member(assistant, "graph_id");
  run.assistant = text_member(assistant, "assistant_id");
  run.configurable = overlaid(member(config, "configurable"), run.configurable);
  run.metadata = overlaid(member(config, "metadata"), run.metadata);
  run.stored_context = overlaid(member(assistant, "context"), run.stored_context);
  const Json& limit = member(config, "recursion_limit");
  if (limit.is_number() && run.recursion_limit == kDefaultRecursionLimit)
    run.recursion_limit = limit.get<std::int64_t>();
}

}  // namespace

std::string assistants_space(std::string_view tenant) {
  return fmt::format("{}assistants/{}", kServerSpaceMark, tenant);
}

struct Assistants::Standing {
  Json assistant;  // null if there is none
  std::uint64_t item_version = 0;
  std::int64_t highest_version = 1;
  std::map<std::int64_t, Json> versions;
  bool is_hidden = false;  // the id is taken by one that the asker is not cleared for
};

std::string Assistants::id_of(const std::string& name) const {
  const auto graph = services_.graphs.find(name);
  return graph ? assistant_id_of((*graph)->name) : name;
}

Json Assistants::default_for(const std::string& id) const {
  const auto graph = services_.graphs.find(id);
  if (!graph) return nullptr;
  const std::string& name = (*graph)->name;
  Json fields = {{"graph_id", name}, {"name", name}, {"metadata", {{"created_by", "system"}}}};
  if (const auto& python = services_.options.python)
    fields["description"] = member(member(member(python->description(), "graphs"), name), "description");
  // It has always been there, and so is the same on every node and after every restart.
  return overlaid(new_assistant(assistant_id_of(name), Time()), fields);
}

void Assistants::read(const AssistantAddress& address, bool with_versions, Callback<Standing> done) {
  if (const auto sound = check_name("an assistant's id", address.id, kMaxIdBytes); !sound)
    return done(fail(sound.error()));
  const auto query = [this, name = address.id, with_versions](const ItemView& view) {
    const std::string id = id_of(name);
    Standing standing{default_for(id)};
    if (!standing.assistant.is_null()) standing.versions[1] = standing.assistant;
    const auto rows = ItemRows::of(view.txn, view.space, assistant_labels());
    const auto row = rows ? rows->find(id, {view.now}) : std::nullopt;
    if (!row) return standing;
    standing.assistant = shown_assistant(row->value);
    standing.item_version = row->version;
    standing.highest_version = member(from_text(row->value), kHighestVersion);
    if (with_versions) add_versions(*rows, id, standing.versions);
    return standing;
  };
  const auto as_cleared = [query, clearance = address.clearance](const ItemView& view) {
    Standing standing = query(view);
    const bool is_hidden = !standing.assistant.is_null() && !clears_assistant(clearance, standing.assistant);
    return is_hidden ? Standing{.is_hidden = true} : standing;
  };
  services_.store.read<Standing>(address.space, as_cleared, std::move(done));
}

void Assistants::get(const AssistantAddress& address, Callback<Json> done) {
  read(address, false, [id = address.id, done = std::move(done)](Result<Standing> standing) {
    if (!standing) return done(fail(standing.error()));
    standing->assistant.is_null() ? done(fail(no_assistant(id))) : done(std::move(standing->assistant));
  });
}

void Assistants::list(const std::string& space, Callback<std::vector<Json>> done) {
  const auto query = [this](const ItemView& view) {
    std::vector<Json> all;
    const auto rows = ItemRows::of(view.txn, view.space, assistant_labels());
    for (const std::string& graph : services_.graphs.names()) {
      if (!rows || !rows->find(assistant_id_of(graph), {view.now})) all.push_back(default_for(graph));
    }
    if (!rows) return all;
    rows->for_each_item({view.now}, [&](const ItemRow& row) {
      all.push_back(shown_assistant(row.value));
      return true;
    });
    return all;
  };
  services_.store.read<std::vector<Json>>(space, query, std::move(done));
}

void Assistants::versions(const AssistantAddress& address, Callback<std::vector<Json>> done) {
  read(address, true, [id = address.id, done = std::move(done)](Result<Standing> standing) {
    if (!standing) return done(fail(standing.error()));
    if (standing->assistant.is_null()) return done(fail(no_assistant(id)));
    std::vector<Json> versions;
    for (auto& [number, version] : standing->versions) versions.push_back(std::move(version));
    std::ranges::reverse(versions);
    done(std::move(versions));
  });
}

void Assistants::revise(const AssistantAddress& address, bool with_versions, const Revision& revision,
                        const Callback<Json>& done) {
  read(address, with_versions, [=, this](const Result<Standing>& standing) {
    const Result<Json> revised = standing.and_then(revision);
    if (!revised || *revised == standing->assistant) return done(revised);
    PutItem put{.at = {assistant_labels(), id_of(address.id)},
                .value = *revised,
                .indexing = {.fields = std::vector<std::string>()},
                .if_version = standing->item_version};
    if (!revised->is_null()) {
      if (const auto fits = check_configuration(*revised); !fits) return done(fail(fits.error()));
      put.value[kHighestVersion] =
          std::max(standing->highest_version, revised->at("version").get<std::int64_t>());
    }
    const Json shown = revised->is_null() ? standing->assistant : *revised;
    services_.store.perform({address.space}, put, [=, this](const Result<Written>& written) {
      forget_all();
      const bool was_overtaken = !written && written.error().code == Code::version_conflict;
      if (was_overtaken) return revise(address, with_versions, revision, done);
      written ? done(shown) : done(fail(written.error()));
    });
  });
}

void Assistants::create(const AssistantAddress& address, Json fields, bool may_exist, Callback<Json> done) {
  const auto graph = services_.graphs.find(text_member(fields, "graph_id"));
  if (!graph) return done(fail(graph.error()));
  fields["graph_id"] = (*graph)->name;
  const auto revision = [id = address.id, fields = std::move(fields),
                         may_exist](const Standing& standing) -> Result<Json> {
    if (standing.assistant.is_null() && !standing.is_hidden)
      return overlaid(new_assistant(id, system_time()), fields);
    if (may_exist && !standing.is_hidden) return standing.assistant;
    return fail(Code::already_exists, fmt::format("assistant \"{}\" already exists", id));
  };
  revise(address, false, revision, done);
}

void Assistants::update(const AssistantAddress& address, Json fields, Callback<Json> done) {
  const auto revision = [this, id = address.id,
                         fields = std::move(fields)](const Standing& standing) -> Result<Json> {
    if (standing.assistant.is_null()) return fail(no_assistant(id));
    Json revised = overlaid(standing.assistant, fields);
    if (revised["graph_id"] != member(standing.assistant, "graph_id")) {
      if (services_.graphs.find(id))
        return fail(Code::invalid_argument, "a graph's default assistant keeps that graph");
      RESPOOL_TRY(graph, services_.graphs.find(text_member(revised, "graph_id")));
      revised["graph_id"] = graph->name;
    }
    revised["metadata"] = overlaid(member(standing.assistant, "metadata"), member(fields, "metadata"));
    revised["version"] = standing.highest_version + 1;
    revised["updated_at"] = iso_time(system_time());
    return revised;
  };
  revise(address, false, revision, done);
}

void Assistants::set_latest(const AssistantAddress& address, std::int64_t version, Callback<Json> done) {
  const auto revision = [id = address.id, version](const Standing& standing) -> Result<Json> {
    if (standing.assistant.is_null()) return fail(no_assistant(id));
    const auto wanted = standing.versions.find(version);
    if (wanted == standing.versions.end())
      return fail(Code::not_found, fmt::format("the assistant has no version {}", version));
    return overlaid(wanted->second, {{"created_at", member(standing.assistant, "created_at")},
                                     {"updated_at", iso_time(system_time())}});
  };
  revise(address, true, revision, done);
}

void Assistants::remove(const AssistantAddress& address, Callback<Json> done) {
  const auto revision = [id = address.id](const Standing& standing) -> Result<Json> {
    if (standing.assistant.is_null()) return fail(no_assistant(id));
    return Json();
  };
  revise(address, false, revision, done);
}

void Assistants::start_run(StreamKey thread, StartRun run, Callback<RunResult> done) {
  const std::optional<AssistantAddress> address =
      run.assistants && run.graph.size() <= kMaxIdBytes
          ? std::optional(AssistantAddress{run.graph, *run.assistants})
          : std::nullopt;
  auto deliver = [this, thread = std::move(thread), run = std::move(run),
                  done = std::move(done)](const Result<Remembered>& assistant) mutable {
    if (!assistant) return done(fail(assistant.error()));
    // Anybody may run a graph's default assistant. Another, if it is hidden, is an unknown name.
    const ClearancePtr clearance = run.clearance;
    if (*assistant && (clears_assistant(clearance, **assistant) || services_.graphs.find(run.graph)))
      configure_run(run, **assistant);
    std::string sender = share_of(thread.space, user_of(run.configurable), thread.name);
    services_.gateway.deliver(
        make_letter(std::move(thread), std::move(sender), std::move(run), std::move(done), clearance));
  };
  address ? recall(*address, std::move(deliver)) : deliver(Remembered());
}

void Assistants::recall(const AssistantAddress& address, Callback<Remembered> done) {
  std::string key = address.space + '\n' + address.id;
  std::unique_lock lock(mutex_);
  if (const auto known = remembered_.find(key); known != remembered_.end()) {
    Remembered assistant = known->second;
    lock.unlock();
    return done(std::move(assistant));
  }
  const std::uint64_t generation = generation_;
  lock.unlock();
  read(address, false,
       [this, key = std::move(key), generation, done = std::move(done)](Result<Standing> standing) {
         if (!standing) return done(fail(standing.error()));
         const std::size_t bytes = 256 + key.size() + to_text(standing->assistant).size();
         const Remembered assistant = standing->item_version == 0
                                          ? nullptr
                                          : std::make_shared<const Json>(std::move(standing->assistant));
         if (const std::scoped_lock held(mutex_); generation == generation_) {
           remembered_bytes_ += bytes;
           if (remembered_bytes_ > kRememberedAssistantBytes) {
             remembered_.clear();
             remembered_bytes_ = bytes;
           }
           remembered_[key] = assistant;
         }
         done(assistant);
       });
}

void Assistants::forget_all() {
  const std::scoped_lock lock(mutex_);
  remembered_.clear();
  remembered_bytes_ = 0;
  ++generation_;
}

}  // namespace respool
