#pragma once

#include <string>

#include "events/delta.h"
#include "events/ids.h"

// Messages are stored flat (events/calls.h), with the id as their first member so that it can be found
// without parsing.
namespace respool {

/// The stored form of one message or a list of them. Takes text, a (role, text) pair, OpenAI's and
/// LangChain's objects, and removals: {"type": "remove", "id"}. A missing id is drawn from `stamp`.
Result<List> to_messages(const Json& given, Stamp& stamp);

/// A stored message's id, as JSON text with its quotes; empty if the blob has no id first.
std::string_view quoted_id(const Blob& message);

/// The words of a message whose content is text or a list of blocks.
std::string text_of(const Json& message);

/// The message reducer: a known id is replaced in place, a new one appended. A removal of an unknown id is
/// an error; one of the id "__remove_all__" keeps only what follows it.
Result<> add_messages(ChannelEditor& state, const std::string& channel, const List& written);

bool has_removal(const List& written);

}  // namespace respool
