#include "cli/replay/junit.h"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace respool::cli {
namespace {

/// XML 1.0 has no way to write control characters, U+FFFE or U+FFFF, so they are spelled out.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>' || c == '"') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  boost::replace_all(escaped, "\xEF\xBF\xBE", "\\ufffe");
  boost::replace_all(escaped, "\xEF\xBF\xBF", "\\uffff");
  return escaped;
}

}  // namespace

std::string junit_xml(std::string_view suite, const std::vector<TestCase>& cases, double seconds) {
  using enum TestCase::Outcome;
  const auto count = [&](TestCase::Outcome outcome) {
    return std::ranges::count(cases, outcome, &TestCase::outcome);
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\">\n",
      xml_text(suite), cases.size(), count(failure), count(error), count(skipped), seconds);
  for (const TestCase& test : cases) {
    xml += fmt::format(R"(<testcase classname="{}" name="{}">)", xml_text(test.group), xml_text(test.name));
    if (test.outcome != passed) {
      const char* element = test.outcome == failure ? "failure" : test.outcome == error ? "error" : "skipped";
      xml += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", element, xml_text(test.message),
                         xml_text(test.details));
    }
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n</testsuites>\n";
}

}  // namespace respool::cli
