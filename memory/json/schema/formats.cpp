// Where Pydantic or Zod write what the RFCs forbid, such as a time with no offset, the libraries win: their
// own documents have to fit their own schemas.

#include "memory/json/schema/formats.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <map>
#include <string>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "events/json.h"
#include "memory/json/values.h"

namespace respool {
namespace {

/// The digits as a number, or -1.
int number_in(std::string_view digits) {
  int number = -1;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return read.ptr == digits.data() + digits.size() && !digits.starts_with('-') ? number : -1;
}

/// For text that is known to start with YYYY-MM-DD.
bool starts_with_real_day(std::string_view text) {
  const auto part = [&](std::size_t at) { return static_cast<unsigned>(number_in(text.substr(at, 2))); };
  return (std::chrono::year(number_in(text.substr(0, 4))) / std::chrono::month(part(5)) /
          std::chrono::day(part(8)))
      .ok();
}

enum class AddressForm { address, interface, network };

template <int Family, AddressForm Form>
bool is_ip(std::string_view text) {
  constexpr int kBits = Family == AF_INET ? 32 : 128;
  const std::size_t slash = Form == AddressForm::address ? std::string_view::npos : text.find('/');
  const int prefix = slash == std::string_view::npos ? kBits : number_in(text.substr(slash + 1));
  const std::string address(text.substr(0, slash));
  std::array<unsigned char, 16> bytes{};
  if (prefix < 0 || prefix > kBits || address.find('\0') != std::string::npos) return false;
  if (inet_pton(Family, address.c_str(), bytes.data()) != 1) return false;
  for (int bit = prefix; Form == AddressForm::network && bit < kBits; ++bit) {
    if ((bytes[bit / 8] & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

template <AddressForm Form>
bool is_any_ip(std::string_view text) {
  return is_ip<AF_INET, Form>(text) || is_ip<AF_INET6, Form>(text);
}

using FormatTable = std::map<std::string, TextFormat, std::less<>>;

TextPattern whole_text(std::string_view source) {
  return TextPattern::compile(fmt::format("^(?:{})$", source)).value();
}

void add_time_formats(FormatTable& formats) {
  const std::string date = R"(\d{4}-\d\d-\d\d)";
  const std::string time =
      R"(([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?([Zz]|[+-]([01]\d|2[0-3]):?[0-5]\d)?)";
  const std::string duration = fmt::format(
      "[+-]?P(?!$)({0}Y)?({0}M)?({0}W)?({0}D)?(T(?!$)({0}H)?({0}M)?({0}S)?)?", R"(\d+([.,]\d+)?)");
  formats["date"] = {"a date such as 2024-05-31", whole_text(date), starts_with_real_day};
  formats["time"] = {"a time such as 14:30:00", whole_text(time)};
  formats["date-time"] = {"a date and time such as 2024-05-31T14:30:00Z", whole_text(date + "[Tt ]" + time),
                          starts_with_real_day};
  formats["duration"] = {"a duration such as P3DT4H30M", whole_text(duration)};
}

void add_name_formats(FormatTable& formats) {
  const auto label = [](std::string_view letters) {
    return fmt::format("[{0}]([{0}-]{{0,61}}[{0}])?", letters);
  };
  const auto host = [&](std::string_view letters) {
    return fmt::format(R"((?!.{{255}}){0}(\.{0})*\.?)", label(letters));
  };
  const std::string_view any_letters = R"(\p{L}\p{M}\p{N})";
  const std::string email = fmt::format(R"({0}(\.{0})*@({1}\.)+{1})",
                                        R"([\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~-]+)", label(any_letters));
  formats["hostname"] = {"a host name such as example.com", whole_text(host("A-Za-z0-9"))};
  formats["idn-hostname"] = {"a host name such as example.com", whole_text(host(any_letters))};
  formats["email"] = formats["idn-email"] = {"an email address such as name@example.com", whole_text(email)};
  formats["name-email"] = {"an address such as Name <name@example.com>",
                           whole_text(fmt::format("{0}|[^<>]*<{0}>", email))};
}

void add_uri_formats(FormatTable& formats) {
  const std::string rest = R"([^\s\p{Cc}<>"\\]*)";
  const std::string web = "(?i:https?|wss?|ftp):";
  const std::string authority =
      R"(//([^\s/?#@]*@)?(\[[\dA-Fa-f:.]+\]|[^\s/?#@:\[\]<>"\\^|]+)(:\d{0,5})?(?=[/?#]|$))";
  const std::string uri = fmt::format(R"(({0}{1}|(?!{0})[A-Za-z][A-Za-z\d+.-]*:){2})", web, authority, rest);
  formats["uri"] = formats["iri"] =
      formats["multi-host-uri"] = {"a URI such as https://example.com/page", whole_text(uri)};
  formats["uri-reference"] = formats["iri-reference"] = {"a URI or a relative reference", whole_text(rest)};
  formats["uri-template"] = {"a URI template such as /users/{id}",
                             whole_text(R"(([^\s{}]|\{[+#./;?&]?[\w%.,:*]+\})*)")};
  formats["json-pointer"] = {"a JSON Pointer such as /items/0", {}, [](std::string_view text) {
                               return pointer_steps(text).has_value();
                             }};
  formats["relative-json-pointer"] = {"a relative JSON Pointer such as 1/name",
                                      whole_text(R"((0|[1-9]\d*)(#|(/([^/~]|~[01])*)*))")};
}

void add_ip_formats(FormatTable& formats) {
  using enum AddressForm;
  formats["ipv4"] = {"an IPv4 address such as 192.0.2.1", {}, is_ip<AF_INET, address>};
  formats["ipv6"] = {"an IPv6 address such as 2001:db8::1", {}, is_ip<AF_INET6, address>};
  formats["ipvanyaddress"] = {"an IP address such as 192.0.2.1", {}, is_any_ip<address>};
  formats["ipv4interface"] = {"an IPv4 interface such as 192.0.2.1/24", {}, is_ip<AF_INET, interface>};
  formats["ipv6interface"] = {"an IPv6 interface such as 2001:db8::1/64", {}, is_ip<AF_INET6, interface>};
  formats["ipvanyinterface"] = {"an IP interface such as 192.0.2.1/24", {}, is_any_ip<interface>};
  formats["ipv4network"] = {"an IPv4 network such as 192.0.2.0/24", {}, is_ip<AF_INET, network>};
  formats["ipv6network"] = {"an IPv6 network such as 2001:db8::/64", {}, is_ip<AF_INET6, network>};
  formats["ipvanynetwork"] = {"an IP network such as 192.0.2.0/24", {}, is_any_ip<network>};
}

void add_encoded_formats(FormatTable& formats) {
  const auto uuid = [](std::string_view version, std::string_view variant) {
    return whole_text(fmt::format("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-{2}{0}{{3}}-{0}{{12}}", R"([\dA-Fa-f])",
                                  version, variant));
  };
  formats["uuid"] = {"a UUID such as 3f2b8c1e-7a54-4d09-9c6e-1b2a3c4d5e6f",
                     uuid(R"([\dA-Fa-f])", R"([\dA-Fa-f])")};
  for (const std::string version : {"1", "3", "4", "5", "6", "7", "8"})
    formats["uuid" + version] = {"a UUID of the version that the format names", uuid(version, "[89ABab]")};
  formats["base64"] = {"Base64 text",
                       whole_text(R"(([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?)")};
  formats["base64url"] = {"URL-safe Base64 text", whole_text(R"(([\w-]{4})*([\w-]{2}(==)?|[\w-]{3}=?)?)")};
  formats["jwt"] = {"a JSON Web Token", whole_text(R"(e[\w-]+\.[\w-]+\.[\w-]*)")};
  formats["json-string"] = {
      "JSON text", {}, [](std::string_view text) { return parse_json(text).has_value(); }};
  formats["regex"] = {"a regular expression", {}, TextPattern::is_well_formed};
  formats["binary"] = formats["password"] = formats["path"] = {};  // any text is one
}

}  // namespace

const TextFormat* find_format(std::string_view name) {
  static const FormatTable formats = [] {
    FormatTable table;
    for (const auto add :
         {add_time_formats, add_name_formats, add_uri_formats, add_ip_formats, add_encoded_formats})
      add(table);
    return table;
  }();
  const auto found = formats.find(name);
  return found == formats.end() ? nullptr : &found->second;
}

bool is_format_defined_by_pattern(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"cidrv4", "cidrv6", "cuid", "cuid2", "e164", "emoji", "ends_with", "hex", "includes", "ksuid",
       "lowercase", "mac", "nanoid", "starts_with", "ulid", "uppercase", "xid"});
  return std::ranges::find(kNames, name) != kNames.end();
}

}  // namespace respool
