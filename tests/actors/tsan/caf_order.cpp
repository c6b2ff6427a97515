// Debian's CAF is not instrumented, so ThreadSanitizer cannot see the order that its atomics give. In that
// build these take the place of CAF's functions, state the order, and call CAF's own. Nothing is suppressed.

#include <array>
#include <mutex>

#include <caf/actor_registry.hpp>
#include <caf/blocking_actor.hpp>
#include <caf/detail/sync_request_bouncer.hpp>
#include <caf/scheduled_actor.hpp>
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

namespace caf {
namespace {

/// A member function takes `this` first.
template <class Function>
Function* in_caf(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

}  // namespace

// A message is sent before it is handled.

void scheduled_actor::enqueue(mailbox_element_ptr ptr, execution_unit* eu) {
  static const auto own = in_caf<void(scheduled_actor*, mailbox_element_ptr, execution_unit*)>(
      "_ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_"
      "14execution_unitE");
  __tsan_release(this);
  __tsan_release(ptr.get());
  own(this, std::move(ptr), eu);
}

scheduled_actor::activation_result scheduled_actor::reactivate(mailbox_element& x) {
  static const auto own = in_caf<activation_result(scheduled_actor*, mailbox_element&)>(
      "_ZN3caf15scheduled_actor10reactivateERNS_15mailbox_elementE");
  __tsan_acquire(this);
  return own(this, x);
}

// And before an actor that ends throws it away.

void detail::sync_request_bouncer::operator()(const mailbox_element& e) const {
  static const auto own = in_caf<void(const sync_request_bouncer*, const mailbox_element&)>(
      "_ZNK3caf6detail20sync_request_bouncerclERKNS_15mailbox_elementE");
  __tsan_acquire(const_cast<mailbox_element*>(&e));
  own(this, e);
}

// The same holds for the blocking actors with which CAF shuts down.

void blocking_actor::enqueue(mailbox_element_ptr ptr, execution_unit* eu) {
  static const auto own = in_caf<void(blocking_actor*, mailbox_element_ptr, execution_unit*)>(
      "_ZN3caf14blocking_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_"
      "14execution_unitE");
  __tsan_release(ptr.get());
  own(this, std::move(ptr), eu);
}

intrusive::task_result blocking_actor::mailbox_visitor::operator()(mailbox_element& x) {
  static const auto own = in_caf<intrusive::task_result(mailbox_visitor*, mailbox_element&)>(
      "_ZN3caf14blocking_actor15mailbox_visitorclERNS_15mailbox_elementE");
  __tsan_acquire(&x);
  return own(this, x);
}

// An actor runs on one thread after another. The next can begin before the last has returned, hence a lock.

resumable::resume_result scheduled_actor::resume(execution_unit* ctx, size_t max_throughput) {
  static const auto own = in_caf<resume_result(scheduled_actor*, execution_unit*, size_t)>(
      "_ZN3caf15scheduled_actor6resumeEPNS_14execution_unitEm");
  static std::array<std::mutex, 1024> turns;
  const std::scoped_lock turn(turns.at(id() % turns.size()));
  __tsan_acquire(this);
  return own(this, ctx, max_throughput);
}

// It is destroyed after all have let go of it.

void intrusive_ptr_release(actor_control_block* x) {
  static const auto own =
      in_caf<void(actor_control_block*)>("_ZN3caf21intrusive_ptr_releaseEPNS_19actor_control_blockE");
  __tsan_release(x);
  own(x);
}

void local_actor::on_destroy() {
  static const auto own = in_caf<void(local_actor*)>("_ZN3caf11local_actor10on_destroyEv");
  __tsan_acquire(ctrl());
  own(this);
}

// Waiting for all actors ends after each has.

void actor_registry::dec_running() {
  static const auto own = in_caf<void(actor_registry*)>("_ZN3caf14actor_registry11dec_runningEv");
  __tsan_release(this);
  own(this);
}

void actor_registry::await_running_count_equal(size_t expected) const {
  static const auto own =
      in_caf<void(const actor_registry*, size_t)>("_ZNK3caf14actor_registry25await_running_count_equalEm");
  own(this, expected);
  __tsan_acquire(const_cast<actor_registry*>(this));
}

}  // namespace caf
