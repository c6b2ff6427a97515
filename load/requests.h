#pragma once

#include <string>
#include <string_view>

#include "http/client.h"
#include "load/user.h"

// The requests that a load sends. Runs, threads and the store are the Agent Server's routes, facts are
// Mem0's, and only extraction is Respool's own.
namespace respool::load {

/// `subject` is the thread's id for a run or its history, and the key for a put or a get.
http::Call call_for(const Activity& activity, const User& user, std::string_view subject,
                    std::string_view text);

/// The id under which a write of facts or documents can be read back, from the answer that accepted it.
std::string receipt_id(const Activity& activity, const Json& answer);

/// Reads back an item, a fact or a job.
http::Call call_for_receipt(const User& user, const Receipt& receipt);

}  // namespace respool::load
