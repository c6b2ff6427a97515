#pragma once

#include <set>
#include <string>
#include <vector>

#include "memory/extraction/rules.h"

namespace respool {

/// A document as the model's calls so far have left it. An edit is made whole or not at all.
class Draft {
 public:
  /// Of a document that exists. Its type is null if it is none of the extractor's.
  Draft(std::string id, std::string type_name, const DocumentType* type, Json value);
  /// Of a new one.
  Draft(std::string id, const DocumentType& type, Json value);

  /// Returns whether the patch asked for anything that had not been done in an earlier round.
  bool patch(const Result<Json>& operations);
  /// Takes a whole document in place of a patch. What it leaves out is kept, and a list may only grow.
  void absorb(const Json& whole);
  /// Starts a new document again.
  void replace(Json value);
  void remove();
  /// Notes a problem that the schema does not show. The next edit clears it.
  void object(std::string problem) { refusals_.push_back(std::move(problem)); }

  /// Checks the document, once all calls of an answer have been made.
  void end_round();

  /// What the model must still put right, as of the end of the last round.
  std::vector<std::string> problems() const;
  std::vector<std::string> unknown_fields() const;
  bool has_problems() const { return !refusals_.empty() || !violations_.empty(); }
  bool is_edited() const { return is_edited_; }  // in this round
  const Json& value() const { return value_; }

  std::string id;  // as the model knows it
  std::string type_name;
  const DocumentType* type;
  bool is_new = false;
  bool is_removed = false;
  std::string call_id;  // of the first call about it; empty if there was none

 private:
  void accept(Json value);
  void refuse(std::string problem);

  Json value_;
  std::set<std::string> tolerated_;  // stored fields that the schema lacks, which are kept
  std::vector<std::string> refusals_;
  std::vector<std::string> violations_;
  std::set<Json> earlier_operations_;
  // Of this round
  std::vector<std::string> new_refusals_;
  std::vector<Json> operations_;
  bool is_edited_ = false;
};

}  // namespace respool
