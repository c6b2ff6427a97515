#include "models/embedder.h"

#include "models/embedding/builtin_embedder.h"
#include "models/embedding/service_embedder.h"

namespace respool {

Embedder::~Embedder() = default;

Result<std::unique_ptr<Embedder>> open_embedder(const EmbedderSettings& settings, Transport& transport) {
  if (settings.base_url.empty()) return open_builtin_embedder(settings);
  return open_service_embedder(settings, transport);
}

}  // namespace respool
