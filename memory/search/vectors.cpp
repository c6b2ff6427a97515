#include "memory/search/vectors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// A code is a float scale, then each dimension as a multiple of it from -127 to 127, then zeros up to a whole
// number of blocks.
namespace respool {
namespace {

constexpr std::size_t kCodeBlock = 32;

float float_at(const char* bytes) {
  float number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

/// The inner loop's fixed length lets the compiler use whatever SIMD every processor of the target has.
std::int32_t portable_dot(const char* left, const char* right, std::size_t size) {
  std::int32_t sum = 0;
  for (std::size_t block = 0; block < size; block += kCodeBlock) {
    for (std::size_t i = 0; i < kCodeBlock; ++i)
      sum += static_cast<std::int8_t>(left[block + i]) * static_cast<std::int8_t>(right[block + i]);
  }
  return sum;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] std::int32_t avx2_dot(const char* left, const char* right, std::size_t size) {
  __m256i sums = _mm256_setzero_si256();
  for (std::size_t block = 0; block < size; block += kCodeBlock) {
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(left + block));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(right + block));
    // The instruction multiplies unsigned bytes by signed ones, so a's signs move over to b.
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  half = _mm_hadd_epi32(half, half);
  return _mm_cvtsi128_si32(_mm_hadd_epi32(half, half));
}
#endif

std::int32_t byte_dot(const char* left, const char* right, std::size_t size) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return avx2_dot(left, right, size);
#endif
  return portable_dot(left, right, size);
}

}  // namespace

std::vector<float> unit_vector(std::span<const float> vector) {
  double squares = 0;
  for (const double number : vector) squares += number * number;
  const double length = squares > 0 ? std::sqrt(squares) : 1;
  std::vector<float> unit(vector.size());
  std::ranges::transform(vector, unit.begin(),
                         [&](float number) { return static_cast<float>(number / length); });
  return unit;
}

std::string_view float_bytes(std::span<const float> vector) {
  return {reinterpret_cast<const char*>(vector.data()), vector.size_bytes()};
}

float cosine(std::span<const float> vector, std::string_view other) {
  // Separate sums, because the compiler may not reorder a single one into SIMD lanes.
  std::array<float, 8> sums{};
  const auto product = [&](std::size_t i) { return vector[i] * float_at(other.data() + i * sizeof(float)); };
  std::size_t at = 0;
  for (; at + sums.size() <= vector.size(); at += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += product(at + lane);
  }
  for (; at < vector.size(); ++at) sums[0] += product(at);
  return std::clamp(std::reduce(sums.begin(), sums.end()), -1.0F, 1.0F);
}

std::size_t code_bytes(std::size_t dimensions) {
  return sizeof(float) + (dimensions + kCodeBlock - 1) / kCodeBlock * kCodeBlock;
}

std::string vector_code(std::span<const float> unit) {
  float largest = 0;
  for (const float number : unit) largest = std::max(largest, std::abs(number));
  std::string code(code_bytes(unit.size()), '\0');
  if (largest == 0) return code;
  const float scale = largest / 127;
  std::memcpy(code.data(), &scale, sizeof scale);
  for (std::size_t i = 0; i < unit.size(); ++i)
    code[sizeof scale + i] = static_cast<char>(std::lrint(unit[i] / scale));
  return code;
}

float code_similarity(const char* left, const char* right, std::size_t bytes) {
  const std::int32_t dot = byte_dot(left + sizeof(float), right + sizeof(float), bytes - sizeof(float));
  return static_cast<float>(dot) * float_at(left) * float_at(right);
}

}  // namespace respool
