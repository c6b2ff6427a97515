#include "cli/files.h"
#include "cli/job_output.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "events/toml_file.h"

namespace respool::cli {
namespace {

Result<Json> json_file(const std::filesystem::path& path) {
  RESPOOL_TRY(file, read_source_file(path));
  return std::move(file.json);
}

Result<Json> conversation_of(const ExtractArguments& arguments) {
  if (arguments.messages) {
    RESPOOL_TRY(given, json_file(*arguments.messages));
    return given.contains("messages") ? given["messages"] : given;
  }
  RESPOOL_TRY(text, text_or_input(arguments.text));
  if (!is_utf8(text)) return fail(Code::invalid_argument, "the text is not UTF-8");
  if (text.empty()) return fail(Code::invalid_argument, "give a text, - for standard input, or --messages");
  return text;
}

Result<Json> extraction_body(const ExtractArguments& arguments) {
  if (arguments.schemas.empty() && !arguments.extractor)
    return fail(Code::invalid_argument, "give a --schema, or the name of an --extractor in the settings");
  RESPOOL_TRY(messages, conversation_of(arguments));
  Json body{{"messages", std::move(messages)}};
  for (const std::string& path : arguments.schemas) {
    RESPOOL_TRY(schema, json_file(path));
    body["schemas"].push_back(std::move(schema));
  }
  if (arguments.existing) {
    RESPOOL_TRY(existing, json_file(*arguments.existing));
    body["existing"] = std::move(existing);
  }
  if (arguments.extractor) body["extractor"] = *arguments.extractor;
  if (arguments.instructions) body["instructions"] = *arguments.instructions;
  if (arguments.model) body["model"] = *arguments.model;
  if (arguments.key) body["key"] = *arguments.key;
  if (arguments.inserts) body["enable_inserts"] = true;
  if (arguments.deletes) body["enable_deletes"] = true;
  return body;
}

Result<> extract_once(Target& target, Json body, bool as_json) {
  body["tool_choice"] = "any";
  RESPOOL_TRY(result, outcome_of(target, "/respool/extract", body, as_json));
  if (as_json) return {};
  for (const Json& document : member(result, "responses")) print_json(document);
  return {};
}

}  // namespace

Result<> extract(const ExtractArguments& arguments) {
  RESPOOL_TRY(body, extraction_body(arguments));
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  options.engine.resume_work = false;
  RESPOOL_TRY(target, arguments.labels ? Target::open(arguments.client, std::move(options))
                                       : Target::borrow(arguments.client, std::move(options)));
  if (!arguments.labels) return extract_once(target, std::move(body), arguments.client.json);
  body["namespace"] = split_labels(*arguments.labels);
  body["wait"] = !arguments.background;
  return post_about_job(target, "/respool/jobs", body, arguments.client.json);
}

}  // namespace respool::cli
