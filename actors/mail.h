#pragma once

#include <atomic>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "actors/services.h"

// What actors send each other. Everything goes by pointer and stays in this process.
namespace respool {

/// A step for an actor to take on its own state, such as the end of a read, an append or a model call.
struct Continuation {
  Step step;
};

/// Tells an actor that its stream is leaving this node. It lets go of `ticket` once it has dropped its state.
struct Departure {
  std::shared_ptr<void> ticket;
};

/// How the gateway knows, without asking, that it may passivate an actor.
struct Presence {
  static constexpr std::uint64_t kBusy = ~std::uint64_t{0};
  /// The number of letters that the actor had received when it last became idle, or kBusy. Only the
  /// gateway sends letters, so if this is as many as it has sent, the actor will stay idle.
  std::atomic<std::uint64_t> idle_after = kBusy;
  /// Likewise, when it last had no run or job under way.
  std::atomic<std::uint64_t> rested_after = kBusy;
  std::atomic<std::size_t> bytes = 0;  // its part of Residency::bytes
};

struct Birth {
  Services& services;
  StreamKey stream;
  std::shared_ptr<Presence> presence;
};

caf::actor spawn_thread_actor(caf::actor_system& system, Birth birth);
caf::actor spawn_namespace_actor(caf::actor_system& system, Birth birth);
caf::actor spawn_cron_actor(caf::actor_system& system, Birth birth);

}  // namespace respool

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(respool::LetterPtr)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(respool::Continuation)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(respool::Departure)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(respool::Work)
