#include "gateway/access/keys.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/fields.h"
#include "gateway/access/digest.h"

namespace respool {
namespace {

const StoreCaller kKeyKeeper{kServerSpaceMark + std::string("keys")};
const Labels kKeysNamespace{"keys"};

}  // namespace

Result<> Keys::load() {
  if (sodium_init() < 0) return fail(Code::internal, "the system gives no random numbers");
  RESPOOL_TRY(items, store_.ask(SearchItems{.prefix = kKeysNamespace, .limit = kMaxApiKeys}, kKeyKeeper));
  const std::unique_lock lock(mutex_);
  by_digest_.clear();
  for (const Item& item : items) {
    const Json value = from_text(item.value);
    Fields fields(value);
    by_digest_[fields.text("digest")] = {item.at.key, fields.text("name"),
                                         fields.choice<Role>("role").value_or(Role::read_only),
                                         fields.text("space"), item.created_at};
  }
  return {};
}

std::optional<ApiKey> Keys::with_digest(const std::string& digest) const {
  const std::shared_lock lock(mutex_);
  const auto found = by_digest_.find(digest);
  return found == by_digest_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<ApiKey> Keys::all() const {
  const std::shared_lock lock(mutex_);
  std::vector<ApiKey> keys;
  keys.reserve(by_digest_.size());
  for (const auto& [digest, key] : by_digest_) keys.push_back(key);
  std::ranges::sort(keys, {}, &ApiKey::created_at);
  return keys;
}

/// The key is known before it is stored, which counts it against the limit at once. Nobody has its secret
/// yet.
void Keys::create(ApiKey key, Callback<std::pair<ApiKey, std::string>> done) {
  key.id = random_hex<6>();
  key.created_at = system_time();
  const std::string secret = fmt::format("rsp_{}_{}", key.id, random_hex<24>());
  const std::string digest = digest_of(secret);
  if (std::unique_lock lock(mutex_); by_digest_.size() < kMaxApiKeys) {
    by_digest_[digest] = key;
  } else {
    lock.unlock();
    return done(
        fail(Code::too_large, fmt::format("there are {} keys already; revoke one first", kMaxApiKeys)));
  }
  const PutItem put{
      .at = {kKeysNamespace, key.id},
      .value = {{"name", key.name}, {"role", name_of(key.role)}, {"space", key.tenant}, {"digest", digest}},
      .indexing = {.fields = Labels()}};
  store_.perform(kKeyKeeper, put,
                 [this, key, secret, digest, done = std::move(done)](const Result<Written>& written) {
                   if (!written) {
                     const std::unique_lock lock(mutex_);
                     by_digest_.erase(digest);
                   }
                   done(written.map([&](Written) { return std::pair(key, secret); }));
                 });
}

/// It is refused from now on even if the disk is full, though the error then says that this will not last.
void Keys::revoke(const std::string& id, Callback<> done) {
  std::unique_lock lock(mutex_);
  const bool was_known =
      std::erase_if(by_digest_, [&](const auto& entry) { return entry.second.id == id; }) > 0;
  lock.unlock();
  store_.perform(kKeyKeeper, PutItem{{kKeysNamespace, id}},
                 [was_known, done = std::move(done)](const Result<Written>& written) {
                   if (!written) return done(fail(written.error()));
                   done(was_known || written->version != 0
                            ? Result<>()
                            : fail(Code::not_found, "there is no key with that id"));
                 });
}

}  // namespace respool
