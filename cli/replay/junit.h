#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace respool::cli {

struct TestCase {
  enum class Outcome : std::uint8_t { passed, failure, error, skipped };

  std::string group;
  std::string name;
  Outcome outcome = Outcome::passed;
  std::string message;
  std::string details;
};

/// One suite in the JUnit XML that CI servers read. Any text is safe in it.
std::string junit_xml(std::string_view suite, const std::vector<TestCase>& cases, double seconds);

}  // namespace respool::cli
