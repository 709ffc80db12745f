#include "reference/mla.hpp"

#include <cmath>
#include <numeric>

#include "reference/number_format.hpp"

namespace kernels::reference {
namespace {

double dot(const std::vector<double>& a, const float* b) {
  return std::inner_product(a.begin(), a.end(), b, 0.0);
}

// Folds the key projection into the query, so that its dot product with a cache entry is the attention score.
std::vector<double> absorb(const MlaShape& shape, const float* key_projection, const float* query) {
  std::vector<double> absorbed(shape.latent);
  for (std::size_t row = 0; row < shape.key; ++row) {
    for (std::size_t column = 0; column < shape.latent; ++column) {
      absorbed[column] += double{query[row]} * key_projection[row * shape.latent + column];
    }
  }
  absorbed.insert(absorbed.end(), query + shape.key, query + shape.key + shape.rope);
  return absorbed;
}

std::vector<double> mix_latents(const MlaShape& shape, const std::vector<double>& absorbed,
                                const std::vector<float>& entries, std::size_t visible) {
  std::vector<double> mix(shape.latent);
  double total = 0;
  for (std::size_t token = 0; token < visible; ++token) {
    const float* entry = &entries[token * absorbed.size()];
    const double weight = std::exp(dot(absorbed, entry) / std::sqrt(shape.key + shape.rope));
    total += weight;
    for (std::size_t column = 0; column < shape.latent; ++column) {
      mix[column] += weight * entry[column];
    }
  }
  for (double& element : mix) {
    element /= total;
  }
  return mix;
}

}  // namespace

std::vector<float> through_fp8(std::vector<float> entries, float scale) {
  const NumberFormat& e4m3 = NumberFormat::e4m3();
  for (float& element : entries) {
    element = static_cast<float>(e4m3.value(e4m3.nearest(element / scale)) * scale);
  }
  return entries;
}

// The tolerance assumes scores and values of about unit variance. A worst-case bound through two projections
// and a softmax is as large as FP8's own step, and would hide real faults. The n roundings that contribute to
// an element are therefore modelled as a random walk. That gives sqrt(n) roundings, and a factor of 8 covers
// the tail of the distribution.
std::vector<Expected> mla(const MlaShape& shape, const std::vector<float>& up_projection,
                          const std::vector<float>& entries, const std::vector<float>& queries) {
  const std::size_t tokens = entries.size() / (shape.latent + shape.rope);
  std::vector<Expected> output;
  for (std::size_t token = 0; token < tokens; ++token) {
    const double tolerance = 8 * std::sqrt(2 * shape.latent + shape.key + shape.rope + token) * k_rounding;
    for (std::size_t head = 0; head < shape.heads; ++head) {
      const float* projection = &up_projection[head * (shape.key + shape.value) * shape.latent];
      const float* query = &queries[(token * shape.heads + head) * (shape.key + shape.rope)];
      const std::vector<double> mix =
          mix_latents(shape, absorb(shape, projection, query), entries, token + 1);
      for (std::size_t row = shape.key; row < shape.key + shape.value; ++row) {
        output.push_back({dot(mix, projection + row * shape.latent), tolerance});
      }
    }
  }
  return output;
}

}  // namespace kernels::reference
