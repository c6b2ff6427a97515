#include "actors/services.h"

#include <thread>

#include "actors/cluster/cluster.h"

namespace respool {

Services::Services(EngineOptions options, GraphSet graphs, std::unique_ptr<Metrics> metrics,
                   std::unique_ptr<DataFolder> folder, std::unique_ptr<Journal> journal,
                   std::unique_ptr<DerivedStore> derived)
    : options(std::move(options)),
      graphs(std::move(graphs)),
      metrics(std::move(metrics)),
      gateway(*this),
      folder(std::move(folder)),
      readers(std::max(2U, std::thread::hardware_concurrency())),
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
}

}  // namespace respool
