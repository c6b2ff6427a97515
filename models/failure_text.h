#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "events/json.h"
#include "models/service_request.h"

// What a service said about a failure, made fit to store and to show.
namespace respool {

/// The code that a call to a model ends with when the transport gave `code`.
Code model_code(Code code);

/// The message in an error body, in any of the shapes that services use; failing that, the whole body.
std::string error_text(const Json& body);

/// The status and the body's message, such as "HTTP 401: bad key".
std::string error_text(const ServiceReply& reply);

/// Logs a call that has failed, with the address that errors leave out and none of the service's words, which
/// may quote the request. `kind` is such as "model". Does nothing if it succeeded or was cancelled.
void log_failure(std::string_view kind, const std::string& url, const Result<ServiceReply>& reply);

/// The texts that must not appear in an error about a service with these settings, its host among them.
std::vector<std::string> secrets_of(const std::string& url, const std::string& api_key,
                                    const std::map<std::string, std::string>& headers);

/// `text` as one short line of valid UTF-8, with `secrets` hidden: services quote the keys they refuse.
std::string safe_to_show(std::string text, std::vector<std::string> secrets);

/// `text` with U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string text);

}  // namespace respool
