#include "events/store_calls.h"

#include "events/limits.h"

namespace respool {

std::string namespace_name(const Labels& labels) {
  std::string name;
  for (const std::string& label : labels) name.append(label).push_back('\0');
  return name;
}

Labels labels_in(std::string_view name) {
  Labels labels;
  for (; !name.empty(); name.remove_prefix(labels.back().size() + 1))
    labels.emplace_back(name.substr(0, name.find('\0')));
  return labels;
}

Result<> check_labels(const Labels& labels) {
  for (const std::string& label : labels) {
    if (label.empty()) return fail(Code::invalid_argument, "a namespace's labels cannot be empty");
    if (label.find('\0') != std::string::npos)
      return fail(Code::invalid_argument, "a namespace's labels cannot hold a NUL");
  }
  return check_name("a namespace", namespace_name(labels), kMaxNamespaceBytes);
}

}  // namespace respool
