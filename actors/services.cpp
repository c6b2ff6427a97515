#include "actors/services.h"

#include <thread>

#include "actors/cluster/cluster.h"

namespace respool {
namespace {

unsigned reading_threads() { return std::max(2U, std::thread::hardware_concurrency()); }

}  // namespace

Services::Services(EngineOptions options, GraphSet graphs, std::unique_ptr<Metrics> metrics,
                   std::unique_ptr<DataFolder> folder, std::unique_ptr<Journal> journal,
                   std::unique_ptr<DerivedStore> derived)
    : options(std::move(options)),
      graphs(std::move(graphs)),
      metrics(std::move(metrics)),
      gateway(*this),
      folder(std::move(folder)),
      loaders(reading_threads()),
      readers(reading_threads()),
      workers(this->options.workers),
      upkeep(*this),
      journal(std::move(journal)),
      derived(std::move(derived)),
      outside(*this),
      store(*this),
      jobs(*this),
      facts(*this),
      replays(*this),
      search(*this) {}

Services::~Services() {
  if (cluster) cluster->stop();
  upkeep.stop();
  if (options.python) options.python->stop();
  replays.stop();
  gateway.stop();
  workers.stop();
  readers.stop();
  loaders.stop();
}

}  // namespace respool
