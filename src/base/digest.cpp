#include "base/digest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <random>

#include "base/descriptor.hpp"
#include "base/files.hpp"

// The static agent needs SHA-256. Unlike OpenSSL, Nettle computes it without reading a configuration or
// loading modules.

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

const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.empty() ? "" : bytes.data());
}

class Sha256Sum {
 public:
  Sha256Sum() { sha256_init(&m_context); }

  void add(std::string_view bytes) { sha256_update(&m_context, bytes.size(), unsigned_data(bytes)); }
  DigestBytes finish() {
    DigestBytes digest{};
    sha256_digest(&m_context, digest.size(), digest.data());
    return digest;
  }

 private:
  sha256_ctx m_context{};
};

DigestBytes sha256_bytes(std::string_view bytes) {
  Sha256Sum sum;
  sum.add(bytes);
  return sum.finish();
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
  Sha256Sum sum;
  std::array<char, 65536> buffer;
  ssize_t count = -1;
  while (file && (count = ::read(file.get(), buffer.data(), buffer.size())) > 0) {
    sum.add({buffer.data(), static_cast<size_t>(count)});
  }
  if (count < 0) {
    const ErrorKind kind = errno == ENOENT ? ErrorKind::not_found : ErrorKind::system;
    return fail(kind, fmt::format("cannot read '{}': {}", path, system_error_text()));
  }
  return hex(sum.finish());
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  hmac_sha256_ctx context{};
  hmac_sha256_set_key(&context, key.size(), unsigned_data(key));
  hmac_sha256_update(&context, message.size(), unsigned_data(message));
  DigestBytes digest{};
  hmac_sha256_digest(&context, digest.size(), digest.data());
  return hex(digest);
}

std::string base64(std::string_view bytes) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), unsigned_data(bytes));
  return text;
}

bool same_secret(std::string_view a, std::string_view b) {
  const DigestBytes first = sha256_bytes(a);
  return memeql_sec(first.data(), sha256_bytes(b).data(), first.size()) != 0;
}

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace proctor
