#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <curl/curl.h>

#include "models/event_loop.h"

namespace respool {

/// Drives libcurl's transfers from an event loop, and keeps their connections for reuse. Loop thread only.
class TransferPool {
  class Group;

 public:
  /// One HTTP exchange. Destroying it abandons the exchange. It must not outlive the pool.
  class Transfer {
   public:
    explicit Transfer(TransferPool& pool);
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer();

    /// For setting options before the start, and reading results afterwards.
    CURL* handle() const { return handle_; }

    /// `done` runs later, outside libcurl's own callbacks, and may destroy the transfer.
    void start(std::function<void(CURLcode)> done);

   private:
    friend Group;

    TransferPool& pool_;
    CURL* handle_;
    Group* group_ = nullptr;
    std::function<void(CURLcode)> done_;
  };

  explicit TransferPool(EventLoop& loop);
  ~TransferPool();

 private:
  Group& group_with_room();

  EventLoop& loop_;
  CURLSH* shared_;  // name lookups and TLS sessions, which all groups have in common
  std::vector<std::unique_ptr<Group>> groups_;
};

}  // namespace respool
