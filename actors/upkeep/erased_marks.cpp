#include "actors/upkeep/erased_marks.h"

#include <algorithm>
#include <array>

#include <boost/algorithm/hex.hpp>
#include <sodium.h>

namespace respool {
namespace {

const std::string kErasedSpace = kServerSpaceMark + std::string("erased");
const Labels kErasedNamespace = {"marks"};

/// The hash is cryptographic because users may choose their names. Stored marks depend on its input's form.
std::string erased_key(const Json& named) {
  const std::string text = to_text(named);
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(text.data()), text.size());
  std::string key;
  boost::algorithm::hex_lower(digest, std::back_inserter(key));
  return key;
}

/// The keys of one space's marks.
struct ErasedKeys {
  std::string space;

  std::string of_all() const { return erased_key({"space", space}); }
  std::string of_user(const std::string& user) const { return erased_key({"user", space, user}); }
  std::string of_thread(const ThreadId& thread) const { return erased_key({"thread", space, thread.text}); }
  std::string of_namespace(const Labels& ns) const { return erased_key({"namespace", space, ns}); }
  std::string of_item(const Labels& ns, const std::string& key) const {
    return erased_key({"item", space, ns, key});
  }
};

PutItem erased_mark(std::string key, Json value = Json::object()) {
  return {
      .at = {kErasedNamespace, std::move(key)}, .value = std::move(value), .indexing = {.fields = Labels()}};
}

std::optional<Json> find_erased_mark(const ItemView& view, const std::string& key) {
  const auto rows = ItemRows::of(view.txn, kErasedSpace, kErasedNamespace);
  const auto row = rows ? rows->find(key, {view.now}) : std::nullopt;
  return row ? std::optional(from_text(row->value)) : std::nullopt;
}

/// By the patterns that were set when the user was erased.
bool is_of_erased_user(const ItemView& view, const Labels& ns, const std::string& user) {
  const auto mark = find_erased_mark(view, ErasedKeys{view.space}.of_user(user));
  if (!mark) return false;
  const Json& given = member(*mark, "user_namespaces");
  const UserNamespaces patterns = given.is_null() ? UserNamespaces() : given.get<std::vector<Labels>>();
  return would_take_whole(view.txn, {view.space, user}, patterns, ns);
}

bool was_erased_whole(const ItemView& view, const Labels& ns) {
  const ErasedKeys keys{view.space};
  if (find_erased_mark(view, keys.of_all()) || find_erased_mark(view, keys.of_namespace(ns))) return true;
  return check_labels(ns) && std::ranges::any_of(ns, [&](const std::string& label) {
           return is_of_erased_user(view, ns, label);
         });
}

}  // namespace

StreamKey erased_marks_stream() {
  return {kErasedSpace, StreamKind::memory, namespace_name(kErasedNamespace)};
}

std::vector<PutItem> erased_marks_of(const Subject& subject, const UserNamespaces& patterns) {
  const ErasedKeys keys{subject.space};
  if (subject.thread) return {erased_mark(keys.of_thread(subject.thread))};
  std::vector marks{
      erased_mark(keys.of_user(subject.user), {{"user_namespaces", patterns ? Json(*patterns) : Json()}})};
  if (!subject.own_space.empty()) marks.push_back(erased_mark(ErasedKeys{subject.own_space}.of_all()));
  return marks;
}

std::vector<PutItem> erased_marks_of(const Holdings& holdings) {
  const ErasedKeys keys{holdings.space};
  std::vector<PutItem> marks;
  marks.reserve(holdings.threads.size());
  for (const ThreadId& thread : holdings.threads) marks.push_back(erased_mark(keys.of_thread(thread)));
  for (const NamespaceHolding& held : holdings.namespaces) {
    if (held.is_whole) {
      marks.push_back(erased_mark(keys.of_namespace(held.ns)));
    } else {
      for (const std::string& key : held.keys) marks.push_back(erased_mark(keys.of_item(held.ns, key)));
    }
  }
  return marks;
}

bool was_erased(const ItemView& view, const ThreadId& thread, const std::string& user) {
  const ErasedKeys keys{view.space};
  return find_erased_mark(view, keys.of_all()) || find_erased_mark(view, keys.of_thread(thread)) ||
         find_erased_mark(view, keys.of_user(user));
}

std::vector<bool> were_erased(const ItemView& view, const Labels& ns, const std::vector<std::string>& keys) {
  const bool is_whole = was_erased_whole(view, ns);
  std::vector<bool> erased;
  erased.reserve(keys.size());
  for (const std::string& key : keys)
    erased.push_back(is_whole || find_erased_mark(view, ErasedKeys{view.space}.of_item(ns, key)));
  return erased;
}

bool names_erased_user(const ItemView& view, const Labels& ns) {
  return std::ranges::any_of(ns, [&](const std::string& label) {
    return find_erased_mark(view, ErasedKeys{view.space}.of_user(label)).has_value();
  });
}

}  // namespace respool
