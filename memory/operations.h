#pragma once

#include "events/fields.h"
#include "events/store_calls.h"

// The store's operations as clients write them in JSON. A mistake goes to the reader's `status`.
namespace respool {

std::optional<Time> read_time(Fields& fields, std::string_view key);
/// "namespace" and "key".
ItemKey read_place(Fields& fields);

void read_operation(Fields& fields, GetItem& query);
void read_operation(Fields& fields, PutItem& put);
void read_operation(Fields& fields, SearchItems& query);
void read_operation(Fields& fields, ListNamespaces& query);
void read_operation(Fields& fields, ItemHistory& query);
void read_operation(Fields& fields, NamespaceHistory& query);
void read_operation(Fields& fields, UndoChange& undo);
void read_operation(Fields& fields, DiffItems& query);
void read_operation(Fields& fields, FollowChanges& query);

/// A put with no value.
PutItem read_deletion(Fields& fields);

/// One of a batch, whose "op" is get, put, delete, search or list_namespaces.
StoreOperation read_batched(Fields& fields);

}  // namespace respool
