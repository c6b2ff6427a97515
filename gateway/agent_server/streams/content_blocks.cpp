#include "gateway/agent_server/streams/content_blocks.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/stream/pieces.h"

namespace respool {
namespace {

constexpr std::string_view kCallBlock = "tool_call_chunk";

std::string block_members(std::size_t index, const Json& content) {
  return fmt::format(R"("index":{},"content":{})", index, to_text(content));
}

const Json& reasoning_of(const Json& message) {
  return member(member(message, "additional_kwargs"), "reasoning_content");
}

}  // namespace

void ContentBlocks::add_piece(std::string_view piece, const Emit& emit) {
  if (is_plain_piece(piece)) return add_text("text", piece, emit);
  const Json chunk = from_text(piece);
  if (reasoning_of(chunk).is_string()) add_text("reasoning", to_text(reasoning_of(chunk)), emit);
  add_text("text", to_text(text_of_chunk(chunk)), emit);
  for (const Json& call : member(chunk, "tool_call_chunks")) add_call(call, emit);
}

void ContentBlocks::add_whole(const Json& message, const Emit& emit) {
  if (reasoning_of(message).is_string()) add_text("reasoning", to_text(reasoning_of(message)), emit);
  const auto add_block = [&](const Json& block) {
    finish_blocks(true, emit);
    emit("content-block-start", block_members(count_, block));
    emit("content-block-finish", block_members(count_++, block));
  };
  for (const Json& part : member(message, "content")) {  // a string is its own only part
    const Json& text = text_member(part, "type") == "text" ? member(part, "text") : part;
    text.is_string() ? add_text("text", to_text(text), emit) : add_block(part);
  }
  for (const std::string_view type : {"tool_call", "invalid_tool_call"}) {
    for (Json call : member(message, fmt::format("{}s", type))) {
      if (!call.is_object()) continue;
      call["type"] = type;
      add_block(call);
    }
  }
}

void ContentBlocks::finish(const Json& message, const Emit& emit) {
  finish_blocks(true, emit);
  Json ending = Json::object();
  const Json& about = member(message, "response_metadata");
  if (const Json& usage = member(message, "usage_metadata"); usage.is_object()) ending["usage"] = usage;
  if (about.is_object()) ending["metadata"] = about;
  emit("message-finish", inside_of(to_text(ending)));
}

void ContentBlocks::add_text(std::string_view type, std::string_view quoted, const Emit& emit) {
  if (inside_of(quoted).empty()) return;
  const bool goes_on = !open_.empty() && open_.rbegin()->second.type == type;
  const auto block = goes_on ? std::prev(open_.end()) : start({type}, {{"type", type}, {type, ""}}, emit);
  append_piece(block->second.text, quoted);
  emit("content-block-delta",
       fmt::format(R"("index":{0},"delta":{{"type":"{1}-delta","{1}":{2}}})", block->first, type, quoted));
}

void ContentBlocks::add_call(const Json& chunk, const Emit& emit) {
  const auto call = member(chunk, "index").get<std::int64_t>();
  auto block = std::ranges::find_if(open_, [&](const auto& entry) { return entry.second.call == call; });
  const Json& id = member(chunk, "id");
  const Json& name = member(chunk, "name");
  if (block == open_.end()) {
    if (id.is_null()) return;  // white space after arguments that were whole
    block = start({.type = kCallBlock, .call = call, .id = id, .name = ""},
                  {{"type", kCallBlock}, {"id", id}, {"name", name}, {"args", ""}}, emit);
  }
  block->second.name.get_ref<std::string&>() += text_member(chunk, "name");
  const std::string arguments = to_text(text_member(chunk, "args"));
  if (inside_of(arguments).empty()) return;
  append_piece(block->second.text, arguments);
  emit("content-block-delta",
       fmt::format(R"("index":{},"delta":{{"type":"tool-call-delta","args":{}}})", block->first, arguments));
}

ContentBlocks::Blocks::iterator ContentBlocks::start(Block block, const Json& content, const Emit& emit) {
  finish_blocks(false, emit);
  emit("content-block-start", block_members(count_, content));
  return open_.emplace(count_++, std::move(block)).first;
}

/// A tool call whose arguments are not whole yet stays open while it can.
void ContentBlocks::finish_blocks(bool is_last_chance, const Emit& emit) {
  std::erase_if(open_, [&](const auto& entry) {
    const Block& block = entry.second;
    const auto text = from_text(block.text).get<std::string>();
    Json content = {{"type", block.type}, {block.type, text}};
    if (block.type == kCallBlock) {
      const Json arguments = parse_json(text.empty() && is_last_chance ? "{}" : text).value_or(Json());
      if (!arguments.is_object() && !is_last_chance) return false;
      content = {{"type", "tool_call"}, {"id", block.id}, {"name", block.name}, {"args", arguments}};
      if (!arguments.is_object())
        content.update({{"type", "invalid_tool_call"}, {"args", text}, {"error", "not a JSON object"}});
    }
    emit("content-block-finish", block_members(entry.first, content));
    return true;
  });
}

}  // namespace respool
