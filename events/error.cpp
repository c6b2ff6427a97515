#include "events/error.h"

namespace respool {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::invalid_argument: return "invalid_argument";
    case Code::not_found: return "not_found";
    case Code::already_exists: return "already_exists";
    case Code::thread_busy: return "thread_busy";
    case Code::too_large: return "too_large";
    case Code::overloaded: return "overloaded";
    case Code::unauthorized: return "unauthorized";
    case Code::forbidden: return "forbidden";
    case Code::version_conflict: return "version_conflict";
    case Code::storage_failed: return "storage_failed";
    case Code::storage_full: return "storage_full";
    case Code::corrupt_data: return "corrupt_data";
    case Code::unavailable: return "unavailable";
    case Code::internal: return "internal";
    case Code::model_not_set: return "model_not_set";
    case Code::model_refused: return "model_refused";
    case Code::model_failed: return "model_failed";
    case Code::timed_out: return "timed_out";
    case Code::node_failed: return "node_failed";
    case Code::invalid_update: return "invalid_update";
    case Code::recursion_limit: return "recursion_limit";
    case Code::context_lost: return "context_lost";
    case Code::graph_changed: return "graph_changed";
    case Code::cancelled: return "cancelled";
    case Code::extraction_failed: return "extraction_failed";
    case Code::tool_failed: return "tool_failed";
  }
  return "internal";
}

}  // namespace respool
