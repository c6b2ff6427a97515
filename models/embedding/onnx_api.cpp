#include "models/embedding/onnx_api.h"

#include <dlfcn.h>

namespace respool::onnx {
namespace {

constexpr std::uint32_t kApiVersion = 16;
constexpr std::size_t kGetErrorMessage = 2;

struct ApiBase {
  void* const* (*table_of_version)(std::uint32_t version);
};

}  // namespace

Result<Api> Api::load(const std::filesystem::path& library) {
  void* const handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = handle != nullptr ? dlsym(handle, "OrtGetApiBase") : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (entry == nullptr)
    return fail(Code::model_failed, std::string("cannot load ONNX Runtime: ") + dlerror());

  Api api;
  api.table_ = reinterpret_cast<const ApiBase* (*)()>(entry)()->table_of_version(kApiVersion);
  if (api.table_ == nullptr) return fail(Code::model_failed, "ONNX Runtime must be 1.16 or later");
  return api;
}

Result<> Api::result_of(Status* status) const {
  if (status == nullptr) return {};
  return fail(Code::model_failed, at<const char*(Status*)>(kGetErrorMessage)(own(status).get()));
}

}  // namespace respool::onnx
