#include "tests/simulation/faulty_disk.h"

#include "actors/reply.h"
#include "persistence/lmdb_journal.h"
#include "tests/support/forwarding_journal.h"
#include "tests/support/temporary_folder.h"

namespace respool::simulation {
namespace {

tl::unexpected<Error> io_error() { return fail(Code::storage_failed, "simulated"); }

}  // namespace

class FaultyDisk::Front final : public ForwardingJournal {
 public:
  explicit Front(FaultyDisk& disk) : ForwardingJournal(disk.real_), disk_(disk) {}

  void append(Record record, std::optional<Time> due, Callback<> done) override {
    if (disk_.faults_.strike(1)) throw std::bad_alloc();
    disk_.agenda_.post_while_up([&disk = disk_, append = Append{std::move(record), due, std::move(done)}] {
      disk.waiting_.push_back(append);
    });
  }

  Result<std::vector<Record>> read(const StreamKey& stream, std::uint64_t after) const override {
    return disk_.faults_.strike(3) ? io_error() : ForwardingJournal::read(stream, after);
  }

  Result<Page> follow(Position after, std::size_t max_bytes) const override {
    return disk_.faults_.strike(3) ? io_error() : ForwardingJournal::follow(after, max_bytes);
  }

 private:
  FaultyDisk& disk_;
};

FaultyDisk::FaultyDisk(Agenda& agenda, Faults& faults)
    : agenda_(agenda), faults_(faults), real_(must(open_lmdb_journal(*folder_))) {}

std::unique_ptr<Journal> FaultyDisk::journal() { return std::make_unique<Front>(*this); }

void FaultyDisk::commit(std::size_t count, Fate fate) {
  for (; count > 0; --count) {
    const Append append = std::move(waiting_.front());
    waiting_.pop_front();
    const Result<> outcome = meet(append, fate);
    if (fate != Fate::stored_in_silence) append.done(outcome);
  }
}

Result<> FaultyDisk::meet(const Append& append, Fate fate) {
  switch (fate) {
    case Fate::refused: return fail(Code::storage_full, "simulated");
    case Fate::lost: return io_error();
    case Fate::lost_with_no_error: return {};
    case Fate::stored_with_error: return store(append).and_then([] { return Result<>(io_error()); });
    default: return store(append);
  }
}

Result<> FaultyDisk::store(const Append& append) {
  RESPOOL_CHECK(
      wait_for<void>([&](auto done) { real_->append(append.record, append.due, std::move(done)); }));
  stored_ += append.record.events;
  return {};
}

bool FaultyDisk::has_unfinished_work() const {
  return !must(real_->due(kDueAtRestart, kDueAtRestart)).empty();
}

}  // namespace respool::simulation
