#pragma once

#include <map>
#include <string>
#include <vector>

#include "events/toml_file.h"

namespace respool {

/// The variables that stand for keys of the settings file: RESPOOL__MODELS__CHEAP__MODEL is `model` under
/// `[models.cheap]`. They are written into the file's JSON before it is read, so each setting has one
/// definition and an unknown key is refused. The prefix has two underscores because names with one are used
/// by tools, for secrets, and by Kubernetes for each service called respool.
class SettingVariables {
 public:
  /// Puts each variable's value in `file`, in place of the file's own.
  static Result<SettingVariables> lay_over(SourceFile& file);

  /// Where the value at a JSON pointer came from: a variable's name, or a place in `file`.
  std::string place(const SourceFile& file, const std::string& pointer) const;

 private:
  std::map<std::string, std::string> names_;  // by JSON pointer
};

/// The variables that would be settings but for their single underscore, given the file's top-level `keys`.
std::vector<std::string> near_settings(const std::vector<std::string>& keys);

}  // namespace respool
