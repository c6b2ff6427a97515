#include "persistence/log_check.h"

#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "events/event_codec.h"
#include "events/store_calls.h"
#include "persistence/log_tables.h"
#include "persistence/rows.h"

namespace respool::log_tables {
namespace {

constexpr std::size_t kRecordsCheckedAtOnce = 10'000;  // in one transaction

std::string name_for_people(const StreamKey& stream) {
  const std::string name = stream.kind == StreamKind::memory
                               ? "namespace " + to_text(labels_in(stream.name))
                               : fmt::format("{} {}", name_of(stream.kind), to_text(stream.name));
  return stream.space.empty() ? name : fmt::format("{} of space {}", name, to_text(stream.space));
}

class LogCheck {
 public:
  /// Goes on from where the last call stopped, and returns whether it reached the end.
  bool check_records(const Transaction& txn) {
    Cursor cursor = txn.cursor(kRecords);
    auto row = cursor.at_or_after(ordered(after_ + 1));
    for (std::size_t left = kRecordsCheckedAtOnce; row && left > 0; row = cursor.next(), --left) {
      after_ = leading_number(row->key);
      ++result_.records;
      if (const auto checked = guarded([&] { check_record(decode_record(*row)); }); !checked) {
        damaged_.insert(after_);
        complain(after_, checked.error().message);
      }
    }
    return !row;
  }

  /// In the transaction in which the records came to an end.
  Verification finish(const Transaction& txn) {
    const auto check_stream = [&](Row row) {
      ++result_.streams;
      if (!guarded([&] { check_head(txn, row); })) complain_of_head(row.key);
    };
    txn.for_each(kFreshHeads, {}, check_stream);
    txn.for_each(kHeads, {}, [&](Row row) {
      if (!txn.get(kFreshHeads, row.key)) check_stream(row);
    });
    txn.for_each(kDue, {}, [&](Row row) {
      const auto is_owed = [&] {
        const auto due = head_of(txn, decode<StreamKey>(row.key.substr(sizeof(Time)))).due;
        return due && row.key.starts_with(ordered(*due));
      };
      if (row.key.size() <= sizeof(Time) || !guarded(is_owed).value_or(true))
        complain(0, "the due table has a row that no stream's head accounts for");
    });
    // Damage leaves loose ends of its own, which would only repeat it.
    if (result_.is_sound()) {
      for (const auto& [position, tip] : tips_) complain(position, "a stream's last record has no head");
    }
    return std::move(result_);
  }

 private:
  /// A hash of the stream and the version that its next record or its head must go on from.
  static std::uint64_t tip_of(const StreamKey& stream, Time incarnation, std::uint64_t sequence) {
    const std::string place = encode(stream) + ordered(incarnation);
    return XXH3_64bits_withSeed(place.data(), place.size(), sequence);
  }

  void check_record(const StoredRecord& stored) {
    const auto& [previous, record] = stored;
    for_each_event(record, [](const EncodedEvent& /*event*/) {});
    const StreamVersion& version = record.version;
    if (version.is_first()) {
      tips_.erase(previous);  // which is void, and may be gone
    } else {
      take_tip(previous, record.stream, tip_of(record.stream, version.incarnation, version.sequence - 1));
    }
    if (!record.ends_stream)
      tips_[record.position] = tip_of(record.stream, version.incarnation, version.sequence);
  }

  void check_head(const Transaction& txn, Row row) {
    const auto stream = decode<StreamKey>(row.key);
    const auto head = unseal(row.value).read<Head>();
    take_tip(head.position, stream, tip_of(stream, head.version.incarnation, head.version.sequence));
    if (head.due && !txn.get(kDue, due_key(*head.due, row.key)))
      complain(head.position, name_for_people(stream) + " has work to do, and is not in the due table");
  }

  void take_tip(Position position, const StreamKey& stream, std::uint64_t expected) {
    const auto tip = tips_.extract(position);
    if (tip && tip.mapped() == expected) return;
    complain(position,
             fmt::format("{} cannot be read: its record at position {} is {}", name_for_people(stream),
                         position, damaged_.contains(position) ? "damaged" : "missing"));
  }

  void complain_of_head(std::string_view key) {
    const auto name = guarded([&] { return name_for_people(decode<StreamKey>(key)); });
    complain(0, fmt::format("the head of {} is damaged", name.value_or("a stream")));
  }

  void complain(Position position, std::string what) { result_.add({kLogFile, position, std::move(what)}); }

  Verification result_;
  Position after_ = 0;
  std::unordered_map<Position, std::uint64_t> tips_;  // the records that nothing has followed yet
  std::set<Position> damaged_;
};

}  // namespace

Verification check_log(const Database& log, const std::stop_token& stop) {
  LogCheck check;
  while (true) {
    throw_if_stopping(stop);
    if (const Transaction txn = log.read(); check.check_records(txn)) return check.finish(txn);
  }
}

}  // namespace respool::log_tables
