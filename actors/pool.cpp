#include "actors/pool.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace respool {

Pool::Pool(std::size_t threads) : threads_(std::make_unique<boost::asio::thread_pool>(threads)) {}

Pool::~Pool() = default;

void Pool::post(std::function<void()> work) { boost::asio::post(*threads_, std::move(work)); }

void Pool::stop() {
  threads_->stop();
  threads_->join();
}

}  // namespace respool
