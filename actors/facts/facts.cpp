#include "actors/facts/facts.h"

#include <atomic>
#include <mutex>

#include "actors/each.h"
#include "actors/facts/fact_job.h"
#include "actors/facts/fact_rows.h"
#include "actors/services.h"
#include "memory/facts/addition.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

template <class T>
using ByNamespace = std::vector<std::pair<Labels, T>>;

template <class T>
ByNamespace<T> listed(std::map<Labels, T> groups) {
  return {std::make_move_iterator(groups.begin()), std::make_move_iterator(groups.end())};
}

/// Calls `work(share, then)` for each owner's share, which lasts until `then` is called.
template <class Share, class Work>
void for_each_owner(std::vector<Share> shares, const Work& work, Callback<> done) {
  const auto kept = std::make_shared<std::vector<Share>>(std::move(shares));
  const auto step = [kept, work](std::size_t index, Callback<> then) {
    work((*kept)[index], [kept, then = std::move(then)](const Result<>& outcome) { then(outcome); });
  };
  for_each_index(kept->size(), kStreamsAtOnce, step, std::move(done));
}

/// Several edits of one fact make one change.
std::vector<ItemChange> changes_for(const ItemView& view, const std::vector<FactEdit>& edits) {
  std::map<std::string, std::size_t> places;
  std::vector<Fact> facts;
  for (const FactEdit& edit : edits) {
    const auto [place, is_new] = places.emplace(edit.id, facts.size());
    if (is_new) facts.push_back(fact_of(read_facts(view, GetFact{edit.id})));
    const Result<> applied = apply_edit(facts[place->second], edit);
    if (!applied) throw StorageError(applied.error().code, applied.error().message);
  }
  std::vector<ItemChange> changes(facts.size());
  std::ranges::transform(facts, changes.begin(), change_for);
  return changes;
}

/// Those of one owner, and how many of them were new.
struct ImportShare : ImportedFacts {
  std::size_t stored = 0;
};

std::vector<ItemChange> changes_for(const ItemView& view, const Labels& ns, ImportShare& share) {
  // A repeated import must not bring back what was deleted since the first.
  const auto has_history = [&](const Fact& fact) {
    return !read_items(view, ItemHistory{.at = {ns, fact.id}, .limit = 1}).empty();
  };
  std::vector<ItemChange> changes;
  for (const Fact& fact : share.superseded) {
    if (has_history(fact)) continue;
    changes.push_back(change_for(fact));
    changes.push_back({{.key = fact.id}});
  }
  share.stored = changes.size() / 2;
  for (const Fact& fact : share.current) {
    if (find_fact(view, fact.id) || has_history(fact)) continue;
    changes.push_back(change_for(fact));
    ++share.stored;
  }
  return changes;
}

}  // namespace

void Facts::rewrite(const StoreCaller& caller, const Labels& ns, const Planner& plan, Callback<> done) {
  const auto on_written = [=, this](const Result<Written>& written) {
    if (!written && written.error().code == Code::version_conflict) return rewrite(caller, ns, plan, done);
    done(written.map([](const Written&) {}));
  };
  services_.store.read<std::vector<ItemChange>>(
      caller.space, plan,
      [this, caller, ns, on_written, done = std::move(done)](Result<std::vector<ItemChange>> changes) {
        if (!changes) return done(fail(changes.error()));
        changes->empty() ? done({}) : services_.store.write(caller, ns, std::move(*changes), on_written);
      });
}

void Facts::perform(const StoreCaller& caller, AddFacts add, Callback<Job> done) {
  // A job reads only its own space, so another's guidance has to come in the task.
  if (const auto project = std::exchange(add.project, std::nullopt); project && *project != caller.space) {
    return perform(
        {*project}, Guide(),
        [this, caller, add = std::move(add), done = std::move(done)](Result<Json> guidance) mutable {
          if (!guidance) return done(fail(guidance.error()));
          guidance->update(add.task);
          add.task = addition_task(*guidance);
          perform(caller, std::move(add), std::move(done));
        });
  }
  Fields fields(add.task);
  const Scope scope = read_scope(fields);
  if (!fields.status()) return done(fail(fields.status().error()));
  const SubmitJob order{.ns = scope.owner().ns(),
                        .kind = JobKind::facts,
                        .task = std::move(add.task),
                        .messages = std::move(add.messages),
                        .waits = add.waits,
                        .id = caller.origin.call,
                        .subject = scope[ScopeKind::user]};
  services_.jobs.perform(caller, order, std::move(done));
}

void Facts::perform(const StoreCaller& caller, const GetFact& query, Callback<Item> done) {
  services_.store.read<Item>(
      caller.space, [query](const ItemView& view) { return read_facts(view, query); }, std::move(done));
}

void Facts::perform(const StoreCaller& caller, const FactHistory& query,
                    Callback<std::vector<FactChange>> done) {
  services_.store.read<std::vector<FactChange>>(
      caller.space, [query](const ItemView& view) { return read_facts(view, query); }, std::move(done));
}

void Facts::perform(const StoreCaller& caller, const ListFacts& query, Callback<CountedPage<Item>> done) {
  auto filter = filter_of(query.filter, query.as_of, query.show_expired);
  if (!filter) return done(fail(filter.error()));
  services_.store.read<CountedPage<Item>>(
      caller.space,
      [query, filter = std::move(*filter)](const ItemView& view) { return read_facts(view, query, filter); },
      std::move(done));
}

void Facts::perform(const StoreCaller& caller, const ListScopes& query, Callback<ScopePage> done) {
  services_.store.read<ScopePage>(
      caller.space, [query](const ItemView& view) { return read_facts(view, query); }, std::move(done));
}

void Facts::perform(const StoreCaller& caller, const ListFactJobs& query, Callback<CountedPage<Job>> done) {
  const auto read = [jobs = ListJobs{.limit = query.limit, .offset = query.offset, .kind = JobKind::facts}](
                        const ItemView& view) {
    return CountedPage<Job>{count_jobs(view, JobKind::facts), read_items(view, jobs)};
  };
  services_.store.read<CountedPage<Job>>(caller.space, read, std::move(done));
}

void Facts::perform(const StoreCaller& caller, EditFacts command, Callback<> done) {
  using Groups = ByNamespace<std::vector<FactEdit>>;
  const auto group = [edits = std::move(command.edits)](const ItemView& view) {
    changes_for(view, edits);  // throws before any owner's are written
    std::map<Labels, std::vector<FactEdit>> groups;
    for (const FactEdit& edit : edits) groups[read_facts(view, GetFact{edit.id}).at.ns].push_back(edit);
    return listed(std::move(groups));
  };
  const auto write = [this, caller](Groups::value_type& own, Callback<> then) {
    rewrite(
        caller, own.first, [&own](const ItemView& view) { return changes_for(view, own.second); },
        std::move(then));
  };
  services_.store.read<Groups>(caller.space, group, [write, done = std::move(done)](Result<Groups> groups) {
    groups ? for_each_owner(std::move(*groups), write, done) : done(fail(groups.error()));
  });
}

void Facts::perform(const StoreCaller& caller, const ForgetFacts& command, Callback<Forgotten> done) {
  auto filter = filter_of(command.filter, {}, true);
  if (!filter) return done(fail(filter.error()));
  const auto find_owners = [reach = filter->reach()](const ItemView& view) {
    std::vector<Labels> namespaces;
    for_each_namespace_of(view, reach, [&](const ItemRows& rows) {
      namespaces.push_back(rows.labels());
      return true;
    });
    return namespaces;
  };
  const auto tally = std::make_shared<std::pair<std::mutex, Forgotten>>();
  const auto forget = [this, caller, tally, task = forgetting_task(command.filter)](const Labels& ns,
                                                                                    Callback<> then) {
    const auto count = [tally, then = std::move(then)](const Result<Job>& job) {
      if (!job || job->error) return then(fail(job ? *job->error : job.error()));
      if (const std::scoped_lock lock(tally->first); !job->changes.empty()) {
        tally->second.count += job->changes.size();
        tally->second.jobs.push_back(job->spec.id);
      }
      then({});
    };
    services_.jobs.perform(caller, SubmitJob{.ns = ns, .kind = JobKind::facts, .task = task}, count);
  };
  const Callback<> reply = [tally, done = std::move(done)](const Result<>& outcome) {
    done(outcome.map([&] { return tally->second; }));
  };
  services_.store.read<std::vector<Labels>>(
      caller.space, find_owners, [forget, reply](Result<std::vector<Labels>> owners) {
        owners ? for_each_owner(std::move(*owners), forget, reply) : reply(fail(owners.error()));
      });
}

void Facts::perform(const StoreCaller& caller, ImportFacts command, Callback<std::size_t> done) {
  using Share = std::pair<Labels, ImportShare>;
  std::map<Labels, ImportShare> shares;
  for (Fact& fact : command.facts.current) shares[fact.scope.owner().ns()].current.push_back(std::move(fact));
  for (Fact& fact : command.facts.superseded)
    shares[fact.scope.owner().ns()].superseded.push_back(std::move(fact));
  const auto stored = std::make_shared<std::atomic<std::size_t>>(0);
  const auto write = [this, caller, stored](Share& share, Callback<> then) {
    const auto plan = [&share](const ItemView& view) { return changes_for(view, share.first, share.second); };
    rewrite(caller, share.first, plan, [&share, stored, then = std::move(then)](const Result<>& outcome) {
      *stored += share.second.stored;
      then(outcome);
    });
  };
  for_each_owner(listed(std::move(shares)), write, [stored, done = std::move(done)](const Result<>& outcome) {
    done(outcome.map([&] { return stored->load(); }));
  });
}

void Facts::perform(const StoreCaller& caller, const Guide& command, Callback<Json> done) {
  Fields fields(command.changes);
  read_guidance(fields);
  if (!fields.status()) return done(fail(fields.status().error()));
  const auto guidance = std::make_shared<Json>();
  const auto plan = [guidance, changes = guidance_in(command.changes)](const ItemView& view) {
    const auto stored = read_items(view, GetItem{project_item()});
    *guidance = project_guidance(view);
    guidance->update(changes);
    if (changes.empty()) return std::vector<ItemChange>();
    const ItemPut put{.key = project_item().key,
                      .value = to_text(*guidance),
                      .indexing = {.fields = std::vector<std::string>()}};
    return std::vector{ItemChange{put, stored ? stored->version : 0}};
  };
  rewrite(caller, project_item().ns, plan, [guidance, done = std::move(done)](const Result<>& outcome) {
    done(outcome.map([&] { return *guidance; }));
  });
}

}  // namespace respool
