// The options of the subcommands about long-term memory: items, extraction, jobs and facts.

#include "cli/memory.h"
#include "cli/options/options.h"
#include "cli/options/subcommands.h"
#include "cli/replay/arguments.h"
#include "events/limits.h"

namespace respool::cli {
namespace {

void add_item(CLI::App& app, StoreArguments& arguments) {
  app.add_option("namespace", arguments.labels, "Labels joined by dots")->required()->check(kNotEmpty);
  app.add_option("key", arguments.key, "The item's key")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
}

void add_if_version(CLI::App& app, StoreArguments& arguments) {
  app.add_option("--if-version", arguments.if_version, "Fail unless the item is at this version; 0 if absent")
      ->check(between(0, INT64_MAX));
}

void add_as_of(CLI::App& app, StoreArguments& arguments) {
  app.add_option("--as-of", arguments.as_of, "Read the store as it was at this ISO 8601 time")
      ->check(kNotEmpty);
}

void describe_store_put(CLI::App& app, StoreArguments& arguments) {
  app.description("Create or replace an item");
  add_item(app, arguments);
  app.add_option("value", arguments.value, "A JSON object, or - to read it from standard input")->required();
  app.add_option("--ttl", arguments.ttl_minutes, "Minutes until it expires, unless it is read");
  auto* index =
      app.add_option("--index", arguments.index, "A field to index; may be repeated (default: all)");
  index->allow_extra_args(false);
  app.add_flag("--no-index", arguments.no_index, "Let no query match it")->excludes(index);
  add_if_version(app, arguments);
  add_local_settings(app, arguments.settings);
  app.footer(R"(Example:
  respool store put users.ada drink '{"text": "Likes green tea"}')");
}

void describe_store_get(CLI::App& app, StoreArguments& arguments) {
  app.description("Print an item's value");
  add_item(app, arguments);
  add_as_of(app, arguments);
  app.footer("Example:\n  respool store get users.ada drink --as-of 2026-05-01T12:00:00Z");
}

void describe_store_delete(CLI::App& app, StoreArguments& arguments) {
  app.description("Delete an item; its history stays");
  add_item(app, arguments);
  add_if_version(app, arguments);
  app.footer("Example:\n  respool store delete users.ada drink");
}

void describe_store_search(CLI::App& app, StoreArguments& arguments) {
  app.description("Find items under a namespace prefix");
  app.add_option("prefix", arguments.labels, "Labels joined by dots (default: every namespace)");
  app.add_option("query", arguments.query, "Words to rank by (default: newest first)");
  add_client(app, arguments.client);
  app.add_option("--filter", arguments.filter, "A JSON filter that values must match");
  app.add_option("--limit", arguments.limit, "How many to list (default 10)")
      ->check(between(1, kMaxPageSize));
  add_as_of(app, arguments);
  add_local_settings(app, arguments.settings);
  app.footer(R"(Examples:
  respool store search users.ada 'green tea'
  respool store search users --filter '{"rank": {"$gte": 10}}')");
}

void describe_store_history(CLI::App& app, StoreArguments& arguments) {
  app.description("List an item's changes, newest first");
  add_item(app, arguments);
  app.add_option("--limit", arguments.limit, "How many to list (default 30)")->check(kCount);
  app.add_option("--field", arguments.field, "Only the changes of this field, or JSON pointer")
      ->check(kNotEmpty);
  app.footer(
      "Examples:\n  respool store history users.ada drink\n  respool store history memory.ada user_memory "
      "--field interests");
}

void describe_store_trace(CLI::App& app, StoreArguments& arguments) {
  app.description("Show the messages that an item came from, and the runs that recalled it");
  add_item(app, arguments);
  app.add_option("--limit", arguments.limit, "How many runs to list (default 30)")
      ->check(between(1, kMaxPageSize));
  app.footer("Example:\n  respool store trace users.ada drink");
}

void describe_extract(CLI::App& app, ExtractArguments& arguments) {
  app.description("Have a model turn text into documents that fit a JSON Schema");
  auto* text = app.add_option("text", arguments.text, "What the user said, or - for standard input");
  add_path(app, "--messages", arguments.messages, "A .json file with a conversation instead")->excludes(text);
  auto* schema = app.add_option("--schema", arguments.schemas, "A JSON Schema's file; may be repeated");
  schema->allow_extra_args(false)->type_name("PATH");
  app.add_option("--extractor", arguments.extractor, "A profile or collection of the settings")
      ->excludes(schema);
  auto* labels = app.add_option("--namespace", arguments.labels, "Store the documents here, by a job");
  app.add_option("--key", arguments.key, "Keep one profile at this key, not a collection")->needs(labels);
  add_path(app, "--existing", arguments.existing, "A .json file of documents to patch")->excludes(labels);
  app.add_flag("--inserts", arguments.inserts, "Allow new documents beside those");
  app.add_flag("--deletes", arguments.deletes, "Allow documents to be deleted");
  app.add_option("--instructions", arguments.instructions, "Added to the prompt");
  app.add_option("--model", arguments.model, "A model of the settings");
  add_client(app, arguments.client);
  app.add_flag("--background", arguments.background, "Only queue the job")->needs(labels)->needs("--url");
  add_local_settings(app, arguments.settings);
  app.footer(R"(Examples:
  respool extract --schema person.json 'I am Ada, and I live in Turin'
  respool extract --schema person.json --namespace memory.ada --key profile 'I moved to Lyon')");
}

void describe_jobs_list(CLI::App& app, JobsArguments& arguments) {
  app.description("List jobs, newest first");
  app.add_option("namespace", arguments.labels, "Labels joined by dots (default: every namespace)");
  add_client(app, arguments.client);
  app.add_option("--status", arguments.status, "pending, succeeded, failed or undone");
  app.add_option("--limit", arguments.limit, "How many to list (default 30)")
      ->check(between(1, kMaxPageSize));
  app.footer("Example:\n  respool jobs list --status failed");
}

void add_job(CLI::App& app, JobsArguments& arguments) {
  app.add_option("job", arguments.id, "The job's id")->required()->check(kNotEmpty);
  add_client(app, arguments.client);
}

void describe_jobs_show(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Print a job's status, token use and changes"), arguments);
  app.footer("Example:\n  respool jobs show JOB_ID");
}

void describe_jobs_retry(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Run a failed job again"), arguments);
  add_local_settings(app, arguments.settings);
  app.footer("Example:\n  respool jobs retry JOB_ID --url http://127.0.0.1:8123");
}

void describe_jobs_undo(CLI::App& app, JobsArguments& arguments) {
  add_job(*app.description("Take back all that a job changed"), arguments);
  app.footer("Example:\n  respool jobs undo JOB_ID");
}

void add_memory_client(CLI::App& app, MemoryArguments& arguments) {
  add_client(app, arguments.client);
  add_local_settings(app, arguments.settings);
}

void add_scope(CLI::App& app, MemoryArguments& arguments) {
  app.add_option("--user", arguments.user, "The user's id");
  app.add_option("--agent", arguments.agent, "The agent's id");
  app.add_option("--app", arguments.app, "The app's id");
  app.add_option("--run", arguments.run, "The run's id");
  add_memory_client(app, arguments);
}

void add_memory_id(CLI::App& app, MemoryArguments& arguments, const std::string& help = "The memory's id") {
  app.add_option("id", arguments.id, help)->required()->check(kNotEmpty);
  add_memory_client(app, arguments);
}

void describe_memory_add(CLI::App& app, MemoryArguments& arguments) {
  app.description("Bring the facts about someone up to date with what they said");
  app.add_option("text", arguments.text, "What was said, or - for standard input")->required();
  add_scope(app, arguments);
  app.add_flag("--verbatim", arguments.verbatim, "Store the text as it is, which needs no model");
  app.add_flag("--graph", arguments.graph, "Also keep relations between entities");
  app.add_option("--said-at", arguments.time, "The day or ISO 8601 time of the conversation (default now)");
  app.footer("Example:\n  respool memory add --user ada 'I have moved to Lyon'");
}

void describe_memory_list(CLI::App& app, MemoryArguments& arguments) {
  add_scope(*app.description("List someone's facts, newest first"), arguments);
  app.add_option("--as-of", arguments.time, "Read memory as it was at this ISO 8601 time");
  app.footer("Example:\n  respool memory list --user ada --json > ada.jsonl");
}

void describe_memory_search(CLI::App& app, MemoryArguments& arguments) {
  describe_memory_list(app, arguments);
  app.description("Find the facts that are nearest to a query");
  app.add_option("query", arguments.text, "What to look for")->required();
  app.add_option("--limit", arguments.limit, "How many to find (default 10)")
      ->check(between(1, kMaxPageSize));
  app.add_flag("--graph", arguments.graph, "Follow relations two hops out, not one");
  app.footer("Example:\n  respool memory search --user ada 'where does she live?'");
}

void describe_memory_update(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Give a fact another text"), arguments);
  app.add_option("text", arguments.text, "The new text, or - for standard input")->required();
  app.footer("Example:\n  respool memory update MEMORY_ID 'Lives in Lyon'");
}

void describe_memory_delete(CLI::App& app, MemoryArguments& arguments) {
  app.description("Forget a fact, or all of someone's; their history stays");
  app.add_option("id", arguments.id, "The memory's id");
  app.add_flag("--all", arguments.all, "Every fact of the user, agent, app or run");
  add_scope(app, arguments);
  app.footer("Example:\n  respool memory delete --all --user ada");
}

void describe_memory_history(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Print each change of a fact, and what was said to cause it"), arguments);
  app.footer("Example:\n  respool memory history MEMORY_ID");
}

void describe_memory_undo(CLI::App& app, MemoryArguments& arguments) {
  add_memory_id(*app.description("Take back an add, or a delete --all"), arguments, "The event's id");
  app.footer("Example:\n  respool memory undo EVENT_ID");
}

}  // namespace

void add_memory_commands(Subcommands& commands) {
  CLI::App& store = commands.add_group("store", "Read and write long-term memory");
  commands.add_under(store, "put", describe_store_put, store_put);
  commands.add_under(store, "get", describe_store_get, store_get);
  commands.add_under(store, "delete", describe_store_delete, store_delete);
  commands.add_under(store, "search", describe_store_search, store_search);
  commands.add_under(store, "history", describe_store_history, store_history, {.limit = 30});
  commands.add_under(store, "trace", describe_store_trace, store_trace, {.limit = 30});
  commands.add("extract", describe_extract, extract);
  CLI::App& jobs = commands.add_group("jobs", "List, retry and undo jobs");
  commands.add_under(jobs, "list", describe_jobs_list, jobs_list);
  commands.add_under(jobs, "show", describe_jobs_show, jobs_show);
  commands.add_under(jobs, "retry", describe_jobs_retry, jobs_retry);
  commands.add_under(jobs, "undo", describe_jobs_undo, jobs_undo);
  CLI::App& memory = commands.add_group("memory", "Keep and search facts about users");
  commands.add_under(memory, "add", describe_memory_add, memory_add);
  commands.add_under(memory, "search", describe_memory_search, memory_search);
  commands.add_under(memory, "list", describe_memory_list, memory_list);
  commands.add_under(memory, "update", describe_memory_update, memory_update);
  commands.add_under(memory, "delete", describe_memory_delete, memory_delete);
  commands.add_under(memory, "history", describe_memory_history, memory_history);
  commands.add_under(memory, "undo", describe_memory_undo, memory_undo);
}

}  // namespace respool::cli
