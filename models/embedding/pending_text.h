#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/embedder.h"

namespace respool {

/// One text of a call to `Embedder::embed`, so that a batch can mix calls and a call can span batches. The
/// call is answered when all its texts have a vector or the first one fails. Only one thread may settle the
/// texts of a call.
class PendingText {
 public:
  /// With no texts, calls `done` at once.
  static std::vector<PendingText> split(std::vector<std::string> texts, Callback<std::vector<Vector>> done);

  const std::string& text() const { return text_; }
  /// Keeps at most `bytes`, ending between characters.
  void cut(std::size_t bytes);

  /// False once the call has been answered.
  bool is_wanted() const;
  void succeed(Vector vector) const;
  void fail(const Error& error) const;

 private:
  struct Call;

  std::shared_ptr<Call> call_;
  std::size_t index_ = 0;
  std::string text_;
};

/// `vector` at length 1. It is an error if it has no direction or holds a number that is not finite.
Result<Vector> to_unit_length(Vector vector);

}  // namespace respool
