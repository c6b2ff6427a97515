#pragma once

#include <exception>
#include <typeinfo>

#include <spdlog/spdlog.h>

namespace respool::http {

/// Calls code of the server's user, and returns false if it threw: one request must not end the process.
template <class Function>
bool call_guarded(const Function& function) {
  try {
    function();
    return true;
  } catch (const std::exception& error) {
    spdlog::error("A request failed with an exception: {}",
                  typeid(error).name());  // its text may quote the request
  } catch (...) {
    spdlog::error("A request failed with an unknown exception");
  }
  return false;
}

}  // namespace respool::http
