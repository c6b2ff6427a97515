#include "models/embedding/pending_text.h"

#include <cmath>

#include <unicode/utf8.h>

namespace respool {

struct PendingText::Call {
  std::vector<Vector> vectors;
  std::size_t missing = 0;
  Callback<std::vector<Vector>> done;  // null once called
};

std::vector<PendingText> PendingText::split(std::vector<std::string> texts,
                                            Callback<std::vector<Vector>> done) {
  if (texts.empty()) {
    done(std::vector<Vector>());
    return {};
  }
  const std::size_t count = texts.size();
  const auto call = std::make_shared<Call>(Call{std::vector<Vector>(count), count, std::move(done)});
  std::vector<PendingText> pending(count);
  for (std::size_t i = 0; i < count; ++i) {
    pending[i].call_ = call;
    pending[i].index_ = i;
    pending[i].text_ = std::move(texts[i]);
  }
  return pending;
}

void PendingText::cut(std::size_t bytes) {
  if (text_.size() <= bytes) return;
  while (bytes > 0 && U8_IS_TRAIL(text_[bytes])) --bytes;
  text_ = text_.substr(0, bytes);
}

bool PendingText::is_wanted() const { return call_->done != nullptr; }

void PendingText::succeed(Vector vector) const {
  if (!is_wanted()) return;
  call_->vectors[index_] = std::move(vector);
  if (--call_->missing == 0) std::exchange(call_->done, nullptr)(std::move(call_->vectors));
}

void PendingText::fail(const Error& error) const {
  if (is_wanted()) std::exchange(call_->done, nullptr)(respool::fail(error));
}

Result<Vector> to_unit_length(Vector vector) {
  double squares = 0;
  for (const double number : vector) squares += number * number;
  if (!std::isfinite(squares)) return fail(Code::model_failed, "a vector holds a number that is not finite");
  if (squares == 0) return fail(Code::model_failed, "a vector is empty or all zeros");
  const double length = std::sqrt(squares);
  for (float& number : vector) number = static_cast<float>(number / length);
  return vector;
}

}  // namespace respool
