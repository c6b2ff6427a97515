#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "load/scenario.h"

namespace respool::load {

struct PlayedTurn {
  std::size_t number = 0;  // among the user's turns, which gives its text
  bool acknowledged = false;
};

struct PlayedThread {
  std::string id;
  const Activity* activity = nullptr;  // the first that ran on it
  std::vector<PlayedTurn> turns;
  bool has_loss = false;
};

/// An acknowledged write outside any thread.
struct Receipt {
  const Activity* activity = nullptr;
  std::size_t turn = 0;
  std::string id;  // of the item, memory or job
};

/// A simulated user, and all that it has written, for checking and removing afterwards.
struct User {
  std::size_t number = 0;
  std::string id;
  std::size_t turns = 0;  // begun
  std::vector<PlayedThread> threads;
  std::vector<Receipt> items;
  std::vector<Receipt> memories;  // facts, and the jobs that extract facts and documents
};

struct Population {
  std::string prefix;  // of every user's id, and new for each load
  std::deque<User> users;

  /// Whether a label of a namespace names one of the users.
  bool owns(const Json& labels) const {
    return labels.is_array() && std::any_of(labels.begin(), labels.end(), [this](const Json& label) {
             return label.is_string() && label.get<std::string>().find(prefix) != std::string::npos;
           });
  }
};

}  // namespace respool::load
