#pragma once

#include <string>
#include <vector>

#include "events/json.h"

// The graph of entities. A relation is kept with the fact that states it, so it is retired, expires and is
// brought back with that fact, and none can outlive its reason.
namespace respool {

struct Relation {
  std::string source;
  std::string relationship;
  std::string target;
  std::string source_type;  // such as "person"; may be empty
  std::string target_type;

  /// Types are left out, as a model may type one entity in two ways.
  bool operator==(const Relation& other) const {
    return source == other.source && relationship == other.relationship && target == other.target;
  }
};

Json relations_json(const std::vector<Relation>& relations);
/// Reads objects and lists of three, and leaves out whatever lacks a part.
std::vector<Relation> relations_in(const Json& list);

/// Lower case, with underscores between the words.
std::string entity_name(std::string_view name);

/// Whether `text`, which has been through `entity_name`, holds the name as whole words.
bool names_entity(std::string_view text, std::string_view name);

/// The entities of one owner's facts.
class Entities {
 public:
  /// `self` is the owner's id, for which "I" and "the user" stand.
  Entities(std::string self, const std::vector<std::string>& known);

  /// `relations` without repeats, each end under the name that its entity already has.
  std::vector<Relation> merge(const std::vector<Relation>& relations);

 private:
  struct Entity {
    std::string name;
    std::string key;  // the same for names that differ only in form
  };

  std::string settle(std::string_view given);

  std::string self_;
  std::vector<Entity> known_;
};

}  // namespace respool
