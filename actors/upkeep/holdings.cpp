#include "actors/upkeep/holdings.h"

#include <array>
#include <utility>

#include <boost/algorithm/string/predicate.hpp>

#include "actors/assistants.h"
#include "actors/crons/cron_rows.h"
#include "graph/commands.h"
#include "graph/effects.h"
#include "memory/facts/scope.h"
#include "persistence/job_tables.h"
#include "persistence/run_index.h"
#include "persistence/thread_rows.h"

namespace respool {
namespace {

void for_each_run(const Transaction& txn, RunQuery query, const std::function<void(const RunRow&)>& visit) {
  query.limit = kMaxPageSize;
  do {
    RunPage page = find_runs(txn, query);
    for (const RunRow& run : page.runs) visit(run);
    query.cursor = std::move(page.cursor);
  } while (!query.cursor.empty());
}

std::string owner_of(const thread_rows::Summary& thread) {
  const bool may_name_user = thread.metadata.find(R"("user_id")") != std::string::npos;
  const std::string named = may_name_user ? user_of(from_text(thread.metadata)) : "";
  return named.empty() ? thread.subject : named;
}

bool was_moved_in(const thread_rows::Summary& thread) {
  return !text_member(parse_json(thread.metadata).value_or(Json()), "moved_from").empty();
}

bool fits_user(const Labels& ns, const Labels& pattern, const std::string& user) {
  const auto fits = [&](const std::string& wanted, const std::string& label) {
    return wanted == "*" || label == (wanted == kUserLabel ? user : wanted);
  };
  return ns.size() >= pattern.size() && std::equal(pattern.begin(), pattern.end(), ns.begin(), fits);
}

/// Whether applications use it to say what a namespace holds of a user.
bool is_usual_label(std::string_view label) {
  constexpr auto kUsual = std::to_array<std::string_view>(
      {"user", "users", "memory", "memories", "profile", "profiles", "preferences"});
  return std::ranges::count(kUsual, label) > 0;
}

/// Whether applications put it in the place of a user's id, for what is no one user's.
bool is_collective(std::string_view label) {
  constexpr auto kCollective =
      std::to_array<std::string_view>({"all", "common", "default", "everyone", "general", "global", "org",
                                       "public", "shared", "system", "team"});
  return std::ranges::any_of(kCollective, [&](std::string_view word) { return boost::iequals(word, label); });
}

/// Whether the label that follows it is a user's id.
bool announces_user(std::string_view label) { return label == "user" || label == "users"; }

/// Such an id could as well be a project's or an order's.
bool is_counted(std::string_view id) { return id.find_first_not_of("0123456789") == std::string_view::npos; }

bool assistant_names(const Json& assistant, const std::string& user) {
  const Json& config = member(assistant, "config");
  return user_of(member(assistant, "metadata")) == user || user_of(member(assistant, "context")) == user ||
         user_of(member(config, "configurable")) == user || user_of(member(config, "metadata")) == user;
}

class HoldingsSearch {
 public:
  HoldingsSearch(const Transaction& txn, const Subject& subject, const UserNamespaces& patterns,
                 std::string space)
      : txn_(txn), subject_(subject), patterns_(patterns), found_{std::move(space)} {}

  Holdings finish() {
    find_threads();
    for (Json& cron : find_crons(txn_, {.space = found_.space})) {
      if (is_all() || may_be_own(user_of(cron), {std::string(text_member(cron, "thread_id"))}))
        found_.crons.push_back(std::move(cron));
    }
    ItemRows::for_each_under(txn_, found_.space, {}, [this](const ItemRows& rows) {
      NamespaceHolding held = holding_in(rows);
      if (held.has_moved_in) found_.has_moved_in = true;
      if (held.has_own() || held.is_doubtful || !held.shared_keys.empty())
        found_.namespaces.push_back(std::move(held));
      return true;
    });
    return std::move(found_);
  }

  bool would_take_whole(const Labels& ns) {
    if (!is_named_like_own(ns)) return is_declared_own(ns);
    find_threads();
    const auto rows = ItemRows::of(txn_, found_.space, ns);
    return rows ? holding_in(*rows).is_whole : label_means_user(ns);
  }

 private:
  /// Who besides the subject has written to a namespace.
  struct Writers {
    bool has_strangers = false;
    bool has_unnamed = false;
  };

  bool is_all() const {
    return !subject_.thread && !subject_.own_space.empty() && found_.space == subject_.own_space;
  }

  /// Of something that names its user, or its thread, or neither.
  bool may_be_own(const std::string& user, const ThreadId& thread) const {
    if (subject_.thread) return thread == subject_.thread;
    return user.empty() ? found_.threads.contains(thread) : user == subject_.user;
  }

  /// What is older than its thread came from an earlier one with that id, which may have been anybody's.
  bool is_own(const std::string& user, const ThreadId& thread, Time written_at) const {
    if (!may_be_own(user, thread)) return false;
    if (user == subject_.user) return true;
    return written_at >= (subject_.thread ? subject_.thread_created_at : created_at_.at(thread));
  }

  void find_threads() {
    std::set<ThreadId> run_on;
    if (!subject_.thread) {
      for_each_run(txn_, {.space = found_.space, .subject = subject_.user},
                   [&](const RunRow& run) { run_on.insert(run.thread); });
    }
    thread_rows::for_each_summary(
        txn_, found_.space, [&](const thread_rows::Summary& thread, Time created_at) {
          if (subject_.thread && thread.id != subject_.thread) return;
          const std::string owner = owner_of(thread);
          thread_owners_.insert(owner);
          if (subject_.thread || is_all() || owner == subject_.user) {
            found_.threads.insert(thread.id);
          } else if (run_on.contains(thread.id)) {
            (owner.empty() ? found_.threads : found_.shared_threads).insert(thread.id);
          }
          if (!found_.threads.contains(thread.id)) return;
          created_at_[thread.id] = created_at;
          if (was_moved_in(thread)) found_.has_moved_in = true;
        });
  }

  bool is_declared_own(const Labels& ns) const {
    if (subject_.thread) return false;
    const auto fits = [&](const Labels& pattern) { return fits_user(ns, pattern, subject_.user); };
    if (ns.front() == kFactsLabel) return fits(ScopeId{ScopeKind::user, std::string(kUserLabel)}.ns());
    return patterns_ && std::ranges::any_of(*patterns_, fits);
  }

  bool is_named_like_own(const Labels& ns) const {
    return !subject_.thread && !patterns_ && ns.front() != kFactsLabel &&
           std::ranges::count(ns, subject_.user) > 0;
  }

  bool is_another_user(const std::string& label) const {
    if (label == subject_.user) return false;
    return thread_owners_.contains(label) ||
           ItemRows::of(txn_, found_.space, ScopeId{ScopeKind::user, label}.ns()) ||
           !find_runs(txn_, {.space = found_.space, .subject = label, .limit = 1}).runs.empty();
  }

  bool names_another_user(const Labels& ns) const {
    const auto announces_another = [&](const std::string& label, const std::string& next) {
      return announces_user(label) && next != subject_.user && !is_usual_label(next);
    };
    return std::ranges::adjacent_find(ns, announces_another) != ns.end() ||
           std::ranges::any_of(ns, [&](const std::string& label) { return is_another_user(label); });
  }

  /// Whether there is a namespace that differs only in having another user's id at `place`.
  bool has_counterpart(const Labels& ns, Labels::const_iterator place) const {
    const Labels prefix(ns.begin(), place);
    bool is_found = false;
    ItemRows::for_each_under(txn_, found_.space, prefix, [&](const ItemRows& rows) {
      Labels other = rows.labels();
      if (other.size() != ns.size()) return true;
      const std::string label = std::exchange(other[prefix.size()], *place);
      is_found = other == ns && is_another_user(label);
      return !is_found;
    });
    return is_found;
  }

  /// Anybody may call themselves "notes", so something else must show that the label stands for a user.
  bool label_means_user(const Labels& ns) const {
    const std::string& id = subject_.user;
    if (ns.size() == 1 || is_usual_label(id) || is_collective(id) || names_another_user(ns)) return false;
    const auto place = std::ranges::find(ns, id);
    if (place != ns.begin() && announces_user(*std::prev(place))) return true;
    if (std::ranges::count_if(ns, is_usual_label) == std::ssize(ns) - 1) return true;
    return !is_counted(id) && has_counterpart(ns, place);
  }

  NamespaceHolding holding_in(const ItemRows& rows) const {
    NamespaceHolding held{rows.labels()};
    held.is_whole = is_all() || is_declared_own(held.ns);
    const Writers writers = sort_out(rows, held);
    if (held.is_whole || !is_named_like_own(held.ns)) return held;
    const bool is_all_own = held.has_own() && !writers.has_unnamed;
    held.is_doubtful = writers.has_strangers || !(is_all_own || label_means_user(held.ns));
    if (held.is_doubtful) return held;
    NamespaceHolding whole{held.ns, true};
    sort_out(rows, whole);
    return whole;
  }

  template <class IsHeld>
  void sort_out_jobs(NamespaceHolding& held, IsHeld is_held) const {
    std::set<std::string> others_tasks;
    for (CallId& id : jobs_in(txn_, found_.space, held.ns)) {
      const JobRecord job = job_record({txn_, found_.space}, id);
      const bool is_subjects = is_held(job.spec.subject, job.spec.thread, job.created_at);
      (is_subjects ? held.tasks : others_tasks).insert(job.spec.task_hash);
      if (is_subjects) held.jobs.push_back(std::move(id));
    }
    for (const std::string& task : others_tasks) held.tasks.erase(task);
  }

  /// Fills in `held`.
  Writers sort_out(const ItemRows& rows, NamespaceHolding& held) const {
    Writers writers;
    const auto is_held = [&](const std::string& user, const ThreadId& thread, Time written_at) {
      const bool is_subjects = held.is_whole || is_own(user, thread, written_at);
      if (is_subjects && !user.empty()) held.users.insert(user);
      if (!is_subjects) (user.empty() ? writers.has_unnamed : writers.has_strangers) = true;
      return is_subjects;
    };
    sort_out_jobs(held, is_held);
    std::set<std::string_view> own;  // or perhaps so
    std::set<std::string_view> others;
    rows.for_each_revision([&](const ItemRow& row) {
      if (row.value.empty()) return true;  // a deletion says nothing
      const auto origin = Decoder(row.details).read<Origin>();
      const bool is_subjects = is_held(origin.subject, origin.thread, row.updated_at);
      if (is_subjects || may_be_own(origin.subject, origin.thread)) own.insert(row.key);
      if (!is_subjects) others.insert(row.key);
      if (is_subjects) held.versions.push_back(row.version);
      if (is_subjects && !origin.moved_from.empty()) held.has_moved_in = true;
      return true;
    });
    for (const std::string_view key : own)
      (others.contains(key) ? held.shared_keys : held.keys).emplace_back(key);
    if (!subject_.thread && others.contains(subject_.user) && !own.contains(subject_.user))
      held.shared_keys.push_back(subject_.user);
    std::ranges::sort(held.versions);
    return writers;
  }

  const Transaction& txn_;
  const Subject& subject_;
  const UserNamespaces& patterns_;
  Holdings found_;
  std::set<std::string> thread_owners_;
  std::map<ThreadId, Time> created_at_;  // of each of the subject's threads
};

}  // namespace

bool Holdings::has_own() const {
  return !threads.empty() || !crons.empty() || std::ranges::any_of(namespaces, &NamespaceHolding::has_own);
}

Subject with_present_thread(const Transaction& txn, Subject subject) {
  thread_rows::for_each_summary(txn, subject.space, [&](const thread_rows::Summary& thread, Time created_at) {
    if (thread.id != subject.thread) return;
    subject.user = owner_of(thread);
    subject.thread_created_at = created_at;
  });
  return subject;
}

std::vector<Holdings> find_holdings(const Transaction& txn, const Subject& subject,
                                    const UserNamespaces& patterns) {
  std::vector<Holdings> found{HoldingsSearch(txn, subject, patterns, subject.space).finish()};
  if (!subject.thread && !subject.own_space.empty())
    found.push_back(HoldingsSearch(txn, subject, patterns, subject.own_space).finish());
  return found;
}

bool would_take_whole(const Transaction& txn, const Subject& subject, const UserNamespaces& patterns,
                      const Labels& ns) {
  return HoldingsSearch(txn, subject, patterns, subject.space).would_take_whole(ns);
}

std::set<std::string> assistants_naming(const Transaction& txn, const Subject& subject) {
  std::set<std::string> ids;
  if (subject.thread) return ids;
  const std::string space = assistants_space(subject.space);
  ItemRows::for_each_under(txn, space, {}, [&](const ItemRows& rows) {
    rows.for_each_revision([&](const ItemRow& row) {
      if (!row.value.empty() && assistant_names(from_text(row.value), subject.user)) ids.emplace(row.key);
      return true;
    });
    return true;
  });
  return ids;
}

std::map<ThreadId, std::string> readers_of(const Transaction& txn, const Holdings& holdings) {
  std::map<ThreadId, std::string> readers;
  for (const NamespaceHolding& held : holdings.namespaces) {
    for (const std::string& key : held.keys) {
      for_each_run(txn, {.space = holdings.space, .recalled = mark_of(ItemKey{held.ns, key})},
                   [&](const RunRow& run) {
                     if (!holdings.threads.contains(run.thread)) readers.emplace(run.thread, run.subject);
                   });
    }
  }
  return readers;
}

}  // namespace respool
