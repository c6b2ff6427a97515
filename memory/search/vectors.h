#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Vectors are kept twice: as floats, and as a code of one byte a dimension. Searches run over the codes,
// which are a quarter of the memory, and the floats settle the order of the few that come out on top.
namespace respool {

/// How far `code_similarity` may be from the cosine. That is 3 standard deviations of the rounding error for
/// the worst vectors, and about 18 for a sentence model's.
inline constexpr float kCodeError = 0.01F;

/// `vector` scaled to length 1. Zero stays zero.
std::vector<float> unit_vector(std::span<const float> vector);

std::string_view float_bytes(std::span<const float> vector);
/// The cosine of two unit vectors, one of them as `float_bytes` at any alignment.
float cosine(std::span<const float> vector, std::string_view other);

std::size_t code_bytes(std::size_t dimensions);
std::string vector_code(std::span<const float> unit);
/// Estimates the cosine from two codes of `bytes` each. Uses AVX2 where the processor has it.
float code_similarity(const char* left, const char* right, std::size_t bytes);

}  // namespace respool
