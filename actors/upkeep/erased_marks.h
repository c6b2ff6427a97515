#pragma once

#include "actors/upkeep/holdings.h"
#include "events/stream.h"

// The marks that an erasure leaves, so that a migration does not copy back what it took. Each is an item in a
// space of the server's, whose key is a hash of what it stands for. No ordinary write looks at them.
namespace respool {

/// Of the namespace that holds them all.
StreamKey erased_marks_stream();

/// These cover what was never here, and so is in no holdings.
std::vector<PutItem> erased_marks_of(const Subject& subject, const UserNamespaces& patterns);
std::vector<PutItem> erased_marks_of(const Holdings& holdings);

/// Whether an erasure has covered `thread`, which belongs to `user` if that is not empty. Throws.
bool was_erased(const ItemView& view, const ThreadId& thread, const std::string& user);

/// The same for each of `keys`. If a label is an erased user's id, it reads every thread's row. Throws.
std::vector<bool> were_erased(const ItemView& view, const Labels& ns, const std::vector<std::string>& keys);

/// Whether a label is an erased user's id. Such a namespace may prove to be theirs once others' have moved
/// in.
bool names_erased_user(const ItemView& view, const Labels& ns);

}  // namespace respool
