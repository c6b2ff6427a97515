#pragma once

#include <string>
#include <vector>

#include "events/json.h"

// Reading the tool calls out of a model's answer, in the forms that real models give them.
namespace respool {

inline constexpr std::string_view kPatchTool = "PatchDoc";
inline constexpr std::string_view kRemoveTool = "RemoveDoc";
inline constexpr std::string_view kDeclineTool = "NothingToRecord";

/// The second name is the one that programs written for Trustcall use in a repair.
inline bool is_patch_tool(std::string_view name) {
  return name == kPatchTool || name == "PatchFunctionErrors";
}

struct ModelCall {
  std::string id;
  std::string name;
  Json arguments;
  std::string problem;  // why its arguments could not be read
};

/// Fails with `extraction_failed` if the service says that it ended the answer early.
Result<> check_not_cut_off(const Json& answer);

/// The answer's tool calls, or if it has none, those that it wrote out as text. Other JSON in that text is
/// taken for the arguments of `implied_tool`, unless that is empty. Fails if the answer was cut off.
Result<std::vector<ModelCall>> calls_in(const Json& answer, std::string_view implied_tool);

/// The document that a patch or a removal names.
std::string document_id_in(const ModelCall& call);

/// The operations of a patch.
Result<Json> patch_in(const ModelCall& call);

}  // namespace respool
