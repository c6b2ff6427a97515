#include "actors/store/search.h"

#include <algorithm>

#include <fmt/format.h>

#include "actors/services.h"
#include "actors/store/ranked_search.h"
#include "actors/store/row_filter.h"
#include "actors/store/search_index.h"
#include "memory/search/indexing.h"
#include "memory/search/words.h"
#include "models/embedding/hosted_embedder.h"

namespace respool {
namespace {

/// The most recently changed items that match. A namespace is read only as far back as could matter.
std::vector<Item> newest_items(const ItemView& view, const SearchItems& query, const Selection& selection) {
  const auto newer = [](const Item& a, const Item& b) {
    return std::tie(a.updated_at, a.version, a.at.ns) > std::tie(b.updated_at, b.version, b.at.ns);
  };
  const std::size_t wanted = query.offset + query.limit;
  std::vector<Item> items;  // a heap with the oldest on top
  selection.for_each_namespace(view, [&](const ItemRows& rows) {
    rows.for_each_item({view.now, query.as_of}, [&](const ItemRow& row) {
      if (items.size() == wanted &&
          std::tie(row.updated_at, row.version) < std::tie(items.front().updated_at, items.front().version))
        return false;
      if (!selection.admits(row)) return true;
      items.push_back(rows.item(row));
      std::ranges::push_heap(items, newer);
      if (items.size() <= wanted) return true;
      std::ranges::pop_heap(items, newer);
      items.pop_back();
      return true;
    });
    return true;
  });
  std::ranges::sort_heap(items, newer);
  return items;
}

/// Throws rather than give an empty result for a vector that cannot be compared with those stored.
std::vector<SearchedNamespace> searched_namespaces(const ItemView& view, const SearchItems& query,
                                                   const Selection& selection) {
  std::vector<SearchedNamespace> namespaces;
  std::string other_model;
  selection.for_each_namespace(view, [&](const ItemRows& rows) {
    SearchedNamespace& ns = namespaces.emplace_back(SearchedNamespace{rows});
    if (query.vector.empty()) return true;
    for (VectorSet& set : VectorSet::all_in(view.txn, rows.id())) {
      if (set.model != query.vector_model) {
        other_model = set.model;
      } else if (set.dimensions == query.vector.size()) {
        ns.vectors = std::move(set);
      } else {
        const Error error = dimension_mismatch(set.model, set.dimensions, query.vector.size());
        throw StorageError(error.code, error.message);
      }
    }
    return true;
  });
  const bool is_comparable =
      std::ranges::any_of(namespaces, [](const auto& ns) { return ns.vectors.has_value(); });
  if (query.mode == SearchMode::vector && !is_comparable && !other_model.empty()) {
    throw StorageError(
        Code::invalid_argument,
        fmt::format(
            R"(the stored vectors are of the model {}, and the query's is of {}; send a "vector" of that model, and its name as "vector_model")",
            to_text(other_model), to_text(query.vector_model)));
  }
  return namespaces;
}

Backlog backlog_of(const ItemView& view, const Selection& selection) {
  Backlog backlog;
  selection.for_each_namespace(view, [&](const ItemRows& rows) {
    if (const auto last = embedding_queue::last(view.txn, rows.id())) backlog[rows.id()] = *last;
    return true;
  });
  return backlog;
}

/// Leaves in `query` only what its mode uses, and makes the mode say what is left.
SearchItems settled_query(SearchItems query) {
  if (query.mode == SearchMode::keyword) query.vector.clear();
  if (query.vector.empty()) return query;
  if (query.vector_model.empty()) query.vector_model = kCallersModel;
  if (query.query.empty()) query.mode = SearchMode::vector;
  return query;
}

}  // namespace

Result<ItemChange> checked_change(const PutItem& put) {
  RESPOOL_TRY(change, change_of(put));
  RESPOOL_TRY(indexing, checked_indexing(std::move(change.put.indexing)));
  change.put.indexing = std::move(indexing);
  return std::move(change);
}

struct Search::Request {
  std::string space;
  SearchItems query;
  Selection selection;
  Reply<std::vector<Item>> reply;
};

Search::Search(Services& services) : services_(services), graphs_(*services.derived) {}

Result<> Search::start() {
  std::unique_ptr<Embedder> embedder;
  if (const EngineOptions& options = services_.options;
      options.embedder && options.embedder->is_hosted && options.python) {
    embedder = open_hosted_embedder(*options.embedder, *options.python);
  } else if (options.embedder) {
    RESPOOL_TRY(opened, open_embedder(*options.embedder, transport_.emplace()));
    embedder = std::move(opened);
  }
  const std::string model = embedder ? embedder->name() : "";
  RESPOOL_CHECK(services_.derived->write([&](Transaction& txn) { adopt_embedder(txn, model); }));
  if (embedder) embedding_.emplace(*services_.derived, std::move(embedder));
  if (services_.options.resume_work) graphs_.start();
  return {};
}

std::uint64_t Search::graph_lag() const {
  return guarded([&] { return graphs_.lag(); }).value_or(0);
}

void Search::find(const std::string& space, const SearchItems& query, Callback<std::vector<Item>> done) {
  auto filter = RowFilter::parse(query.filter);
  if (!filter) return done(fail(filter.error()));
  const auto under_prefix = [prefix = query.prefix](const ItemView& view, const NamespaceVisitor& visit) {
    ItemRows::for_each_under(view.txn, view.space, prefix, visit);
  };
  const auto admits = [filter = std::move(*filter)](const ItemRow& row) { return filter.matches(row.value); };
  find(space, query, {under_prefix, admits}, std::move(done));
}

void Search::find(const std::string& space, const SearchItems& query, Selection selection,
                  Callback<std::vector<Item>> done) {
  if (query.limit == 0) return done({});
  const auto request = std::make_shared<Request>(
      Request{space, settled_query(query), std::move(selection), Reply<std::vector<Item>>(std::move(done))});
  if (needs_embedding(request->query)) return embed_query(request);
  if (query.mode == SearchMode::vector && query.vector.empty() && !query.query.empty()) {
    return request->reply(
        fail(Code::model_not_set,
             R"(a search by vector needs an embedder (docs/settings.md), or the query's "vector")"));
  }
  read(request,
       embedding_ && !request->query.vector.empty() && query.vector_model == embedding_->embedder().name());
}

void Search::embed_ahead(std::vector<std::string> texts, Callback<> done) {
  embedding_ && !texts.empty() ? embedding_->embed_ahead(std::move(texts), std::move(done)) : done({});
}

bool Search::needs_embedding(const SearchItems& query) const {
  if (!embedding_ || query.query.empty() || !query.vector.empty() || query.mode == SearchMode::keyword)
    return false;
  // A model's vector for a text that it cannot read is noise, which would only spoil the keywords' order.
  return query.mode == SearchMode::vector || !embedding_->embedder().english_only() ||
         is_latin_text(query.query);
}

void Search::embed_query(const SharedRequest& request) {
  Embedder& embedder = embedding_->embedder();
  request->query.vector_model = embedder.name();
  if (request->selection.may_repeat)
    request->query.vector = recent_queries_.take(request->space, request->query.query);
  if (!request->query.vector.empty()) return read(request, true);
  embedder.embed(
      {request->query.query}, Embedder::Urgency::query, [this, request](Result<std::vector<Vector>> vectors) {
        if (!vectors)
          return request->reply(
              fail(vectors.error().code, "the query could not be embedded: " + vectors.error().message));
        request->query.vector = std::move(vectors->front());
        if (!request->selection.may_repeat)
          recent_queries_.keep(request->space, request->query.query, request->query.vector);
        read(request, true);
      });
}

void Search::read(const SharedRequest& request, bool may_wait) {
  struct Outcome {
    Backlog awaited;
    std::vector<Item> items;
  };
  const auto look = [this, request, may_wait](const ItemView& view) -> Outcome {
    Backlog backlog = may_wait ? backlog_of(view, request->selection) : Backlog();
    if (!backlog.empty()) return {.awaited = std::move(backlog)};
    return {.items = items_for(view, *request)};
  };
  services_.store.read<Outcome>(request->space, request->selection.only, look,
                                [this, request](Result<Outcome> outcome) {
                                  if (!outcome) return request->reply(fail(outcome.error()));
                                  if (!outcome->awaited.empty())
                                    return read_when_embedded(request, std::move(outcome->awaited));
                                  request->reply(std::move(outcome->items));
                                });
}

void Search::read_when_embedded(const SharedRequest& request, Backlog backlog) {
  embedding_->when_embedded(std::move(backlog), [this, request](const Result<bool>& is_embedded) {
    if (!is_embedded) return request->reply(fail(is_embedded.error()));
    // Keywords find the items that have no vector yet. A search by vector alone would leave them out.
    if (*is_embedded || request->query.mode == SearchMode::hybrid) return read(request, false);
    request->reply(
        fail(Code::unavailable, "the items are still being embedded; try again later, or in another mode"));
  });
}

std::vector<Item> Search::items_for(const ItemView& view, const Request& request) const {
  const SearchItems& query = request.query;
  std::vector<Item> items;
  if (query.query.empty() && query.vector.empty()) {
    items = newest_items(view, query, request.selection);
  } else {
    const RankedSearch search{view, query, request.selection,
                              searched_namespaces(view, query, request.selection), QueryVector(query.vector)};
    const bool is_by_cosine = query.mode == SearchMode::vector && query.recency_weight == 0;
    items = is_by_cosine ? search_nearest(search, graphs_) : search_by_scan(search);
  }
  items.erase(items.begin(),
              items.begin() + static_cast<std::ptrdiff_t>(std::min(items.size(), query.offset)));
  if (request.selection.complete) request.selection.complete(view, items);
  return items;
}

}  // namespace respool
