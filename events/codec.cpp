#include "events/codec.h"

#include <algorithm>

namespace respool {
namespace {

// A blob starts with 0 for no value, 1 for bytes that follow, or 2 plus the number of an earlier mention.
constexpr std::uint64_t kNoBlob = 0;
constexpr std::uint64_t kNewBlob = 1;
constexpr std::uint64_t kFirstNumber = 2;
constexpr std::size_t kMinNumberedBytes = 16;
constexpr std::size_t kMinRecentListSize = 8;

// An id starts with 0 for the 16 bytes of a UUID, or 1 plus the length of its text.
constexpr std::uint64_t kUuidId = 0;

std::optional<std::size_t> recent_list_like(const BlobTable& table, const List& list) {
  const auto& recent = table.recent_lists();
  const auto found = std::ranges::find(recent, list.at(0), [](const List& other) { return other.at(0); });
  return found == recent.end() ? std::nullopt : std::optional<std::size_t>(found - recent.begin());
}

}  // namespace

void Encoder::write_number(std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out_ += static_cast<char>(number | 0x80U);
  out_ += static_cast<char>(number);
}

std::uint64_t Decoder::read_number() {
  constexpr std::size_t kLongestNumber = 10;
  const std::string_view bytes = in_.substr(0, kLongestNumber);
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    number |= std::uint64_t{byte & 0x7FU} << (7 * i);
    if (byte >= 0x80) continue;
    in_.remove_prefix(i + 1);
    return number;
  }
  throw DecodeError("a number does not end");
}

/// Every element takes at least a byte, which bounds what damaged input can make us allocate.
std::uint64_t Decoder::read_count() {
  const std::uint64_t count = read_number();
  if (count > in_.size()) throw DecodeError("a count is too large");
  return count;
}

void Encoder::write_bytes(std::string_view bytes) {
  write_number(bytes.size());
  out_ += bytes;
}

std::string_view Decoder::take(std::uint64_t size) {
  if (size > in_.size()) throw DecodeError("the data ends early");
  const std::string_view taken = in_.substr(0, size);
  in_.remove_prefix(size);
  return taken;
}

void Encoder::write_id(std::string_view id) {
  const auto uuid = parse_uuid(id);
  write_number(uuid ? kUuidId : id.size() + 1);
  out_ += uuid ? std::string_view(reinterpret_cast<const char*>(uuid->data()), uuid->size()) : id;
}

std::string Decoder::read_id() {
  const std::uint64_t tag = read_number();
  if (tag != kUuidId) return std::string(take(tag - 1));
  Uuid uuid{};
  std::ranges::copy(take(uuid.size()), uuid.begin());
  return format_uuid(uuid);
}

void Encoder::write(const Blob& blob) {
  if (!blob) return write_number(kNoBlob);
  if (table_ && blob.size() >= kMinNumberedBytes) {
    if (const auto number = table_->number_of(blob)) return write_number(kFirstNumber + *number);
    table_->add(blob);
  }
  write_number(kNewBlob);
  write_bytes(blob.codec());
  write_bytes(blob.bytes());
}

void Decoder::read(Blob& blob) {
  const std::uint64_t tag = read_number();
  if (tag == kNoBlob) return;
  if (tag == kNewBlob) {
    const std::string_view codec = read_bytes();
    blob = Blob(read_bytes(), codec);
    if (table_ && blob.size() >= kMinNumberedBytes) table_->add(blob);
    return;
  }
  const Blob* earlier = table_ ? table_->find(tag - kFirstNumber) : nullptr;
  if (!earlier) throw DecodeError("a value refers to one that is not known");
  blob = *earlier;
}

// A list is: how many elements it shares with the start of a recent list, that list's index if it shares
// any, then the other elements.
void Encoder::write(const List& list) {
  const bool is_long = table_ && list.size() >= kMinRecentListSize;
  const auto recent = is_long ? recent_list_like(*table_, list) : std::nullopt;
  const std::size_t shared = recent ? list.common_prefix(table_->recent_lists()[*recent]) : 0;
  write_number(shared);
  if (recent) write_number(*recent);
  write_number(list.size() - shared);
  list.slice(shared, list.size()).for_each([this](const Blob& element) { write(element); });
  if (is_long) table_->note_list(list, recent);
}

void Decoder::read(List& list) {
  const std::uint64_t shared = read_number();
  const auto recent = shared > 0 ? std::optional<std::size_t>(read_number()) : std::nullopt;
  if (recent && (!table_ || *recent >= table_->recent_lists().size())) {
    throw DecodeError("a list refers to one that is not known");
  }
  list = List(read<std::vector<Blob>>());
  if (recent) list = table_->recent_lists()[*recent].slice(0, shared) + list;
  if (table_ && list.size() >= kMinRecentListSize) table_->note_list(list, recent);
}

}  // namespace respool
