#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <type_traits>

#include "events/error.h"

// The part of ONNX Runtime's C interface that Respool calls. The interface is one table of functions that
// only ever grows at its end, so a function's place in it is the same in every release. Naming the places
// here, as onnxruntime_c_api.h orders them, lets Respool build where the runtime is not installed.
namespace respool::onnx {

struct Allocator;
struct Env;
struct MemoryInfo;
struct Session;
struct SessionOptions;
struct Status;
struct TensorInfo;
struct Value;

/// A function that returns a status, which is null on success.
template <class... Parameters>
struct Function {
  std::size_t place;
};

inline constexpr Function<int, const char*, Env**> kCreateEnv{3};
inline constexpr Function<Env*> kDisableTelemetryEvents{6};
inline constexpr Function<Env*, const char*, SessionOptions*, Session**> kCreateSession{7};
inline constexpr Function<Session*, const void*, const char* const*, Value* const*, std::size_t,
                          const char* const*, std::size_t, Value**>
    kRun{9};
inline constexpr Function<SessionOptions**> kCreateSessionOptions{10};
inline constexpr Function<SessionOptions*> kDisableMemPattern{17};
inline constexpr Function<SessionOptions*, int> kSetIntraOpNumThreads{24};
inline constexpr Function<Session*, std::size_t*> kSessionGetInputCount{30};
inline constexpr Function<Session*, std::size_t, Allocator*, char**> kSessionGetInputName{36};
inline constexpr Function<Session*, std::size_t, Allocator*, char**> kSessionGetOutputName{37};
inline constexpr Function<MemoryInfo*, void*, std::size_t, const std::int64_t*, std::size_t, int, Value**>
    kCreateTensorWithDataAsOrtValue{49};
inline constexpr Function<Value*, void**> kGetTensorMutableData{51};
inline constexpr Function<TensorInfo*, int*> kGetTensorElementType{60};
inline constexpr Function<TensorInfo*, std::size_t*> kGetDimensionsCount{61};
inline constexpr Function<TensorInfo*, std::int64_t*, std::size_t> kGetDimensions{62};
inline constexpr Function<Value*, TensorInfo**> kGetTensorTypeAndShape{65};
inline constexpr Function<int, int, MemoryInfo**> kCreateCpuMemoryInfo{69};
inline constexpr Function<Allocator*, void*> kAllocatorFree{76};
inline constexpr Function<Allocator**> kGetAllocatorWithDefaultOptions{78};
inline constexpr Function<SessionOptions*, const char*, const char*> kAddSessionConfigEntry{130};

constexpr std::size_t place_of_release(Env* /*object*/) { return 92; }
constexpr std::size_t place_of_release(Status* /*object*/) { return 93; }
constexpr std::size_t place_of_release(MemoryInfo* /*object*/) { return 94; }
constexpr std::size_t place_of_release(Session* /*object*/) { return 95; }
constexpr std::size_t place_of_release(Value* /*object*/) { return 96; }
constexpr std::size_t place_of_release(TensorInfo* /*object*/) { return 99; }
constexpr std::size_t place_of_release(SessionOptions* /*object*/) { return 100; }

inline constexpr int kLogOnlyFatal = 4;
inline constexpr int kDeviceAllocator = 0;
inline constexpr int kDefaultMemory = 0;
inline constexpr int kFloatElements = 1;
inline constexpr int kInt64Elements = 7;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Api {
 public:
  /// The library stays loaded for the life of the process.
  static Result<Api> load(const std::filesystem::path& library);

  template <class... Parameters>
  Result<> call(Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    return result_of(at<Status*(Parameters...)>(function.place)(arguments...));
  }

  /// Calls a function whose last parameter receives a new object.
  template <class T>
  Result<Owned<T>> make(auto function, auto... arguments) const {
    T* object = nullptr;
    RESPOOL_CHECK(call(function, arguments..., &object));
    return own(object);
  }

 private:
  template <class Signature>
  Signature* at(std::size_t place) const {
    return reinterpret_cast<Signature*>(table_[place]);
  }

  template <class T>
  Owned<T> own(T* object) const {
    return {object, at<void(T*)>(place_of_release(object))};
  }

  Result<> result_of(Status* status) const;

  void* const* table_ = nullptr;
};

}  // namespace respool::onnx
