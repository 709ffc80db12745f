#include "base/digest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <cerrno>
#include <memory>
#include <random>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace proctor {
namespace {

using DigestBytes = std::array<unsigned char, 32>;

std::string hex(const DigestBytes& bytes) {
  constexpr std::string_view k_digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    text += k_digits[byte >> 4U];
    text += k_digits[byte & 15U];
  }
  return text;
}

void require(bool worked) {
  if (!worked) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
}

// With EVP_sha256(), OpenSSL would look the algorithm up again for each digest.
const EVP_MD* sha256_algorithm() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  require(algorithm != nullptr);
  return algorithm;
}

DigestBytes sha256_bytes(std::string_view bytes) {
  DigestBytes digest{};
  require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, sha256_algorithm(), nullptr) == 1);
  return digest;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return hex(sha256_bytes(bytes));
}

std::string sha256_base64(std::string_view bytes) {
  const DigestBytes digest = sha256_bytes(bytes);
  return base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Result<std::string> sha256_of_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(context && EVP_DigestInit_ex(context.get(), sha256_algorithm(), nullptr) == 1);
  std::array<char, 65536> buffer;
  ssize_t count = -1;
  while (file && (count = ::read(file.get(), buffer.data(), buffer.size())) > 0) {
    require(EVP_DigestUpdate(context.get(), buffer.data(), static_cast<size_t>(count)) == 1);
  }
  if (count < 0) {
    const ErrorKind kind = errno == ENOENT ? ErrorKind::not_found : ErrorKind::system;
    return fail(kind, fmt::format("cannot read '{}': {}", path, system_error_text()));
  }
  DigestBytes digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  return hex(digest);
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  DigestBytes digest{};
  require(HMAC(sha256_algorithm(), key.data(), static_cast<int>(key.size()),
               reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(),
               nullptr) != nullptr);
  return hex(digest);
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

bool same_secret(std::string_view a, std::string_view b) {
  const std::string first = sha256(a);
  return CRYPTO_memcmp(first.data(), sha256(b).data(), first.size()) == 0;
}

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace proctor
