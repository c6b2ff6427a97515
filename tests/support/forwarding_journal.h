#pragma once

#include "persistence/journal.h"

namespace respool {

/// Passes every call on to a real journal, so that a test overrides only what it meddles with.
class ForwardingJournal : public Journal {
 public:
  explicit ForwardingJournal(std::shared_ptr<Journal> real) : real_(std::move(real)) {}

  void append(Record record, std::optional<Time> due, Callback<> done) override {
    real_->append(std::move(record), due, std::move(done));
  }
  Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const override {
    return real_->read(stream, after);
  }
  Result<Page> follow(Position after, std::size_t max_bytes) const override {
    return real_->follow(after, max_bytes);
  }
  Result<StreamVersion> version(const StreamKey& stream) const override { return real_->version(stream); }
  Position end() const override { return real_->end(); }
  Position end(StreamKind kind) const override { return real_->end(kind); }
  Result<Position> end(const StreamKey& stream) const override { return real_->end(stream); }
  Result<std::vector<StreamKey>> due(Time from, Time until) const override { return real_->due(from, until); }
  Result<> compact(const CompactionPlan& plan) override { return real_->compact(plan); }
  Result<Compacted> last_compaction() const override { return real_->last_compaction(); }
  Result<Verification> verify(const std::stop_token& stop) const override { return real_->verify(stop); }
  Result<std::string> backup_piece(const std::string& cursor) const override {
    return real_->backup_piece(cursor);
  }
  std::uint64_t stored_bytes() const override { return real_->stored_bytes(); }

 private:
  std::shared_ptr<Journal> real_;
};

}  // namespace respool
