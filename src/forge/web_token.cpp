#include "forge/web_token.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <chrono>
#include <memory>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// GitHub refuses a token from the future, and one that lasts more than ten minutes. These two leave a minute
// for the difference between the clocks.
constexpr std::chrono::seconds k_issued_before{60};
constexpr std::chrono::seconds k_expires_after{540};

using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

std::string base64url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(base64(bytes), "+", "-"), "/", "_"), "=", "");
}

PrivateKey read_private_key(std::string_view text) {
  const std::string pem = replace_all(text, "\\n", "\n");
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without this function, OpenSSL would ask on the terminal for the passphrase of an encrypted key.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  PrivateKey key(input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr) : nullptr,
                 EVP_PKEY_free);
  ERR_clear_error();
  return key;
}

Result<std::string> sign_rs256(EVP_PKEY* key, std::string_view message) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(static_cast<size_t>(EVP_PKEY_size(key)), '\0');
  size_t length = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &length,
                     reinterpret_cast<const unsigned char*>(message.data()), message.size()) != 1) {
    ERR_clear_error();
    return fail(ErrorKind::system, "OpenSSL cannot sign with it");
  }
  signature.resize(length);
  return signature;
}

}  // namespace

Result<std::string> app_web_token(const std::string& app_id, std::string_view key, WallTime now) {
  const PrivateKey parsed = read_private_key(key);
  if (!parsed || EVP_PKEY_base_id(parsed.get()) != EVP_PKEY_RSA) {
    return fail(ErrorKind::invalid_input, "it is not an RSA private key in PEM form, without a passphrase");
  }
  const auto second = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch();
  const auto number = parse_integer(app_id);
  const Json claims{{"iat", (second - k_issued_before).count()},
                    {"exp", (second + k_expires_after).count()},
                    {"iss", number ? Json(*number) : Json(app_id)}};
  const std::string message = base64url(R"({"alg":"RS256","typ":"JWT"})") + "." + base64url(dump(claims));
  return sign_rs256(parsed.get(), message).map([&](const std::string& signature) {
    return message + "." + base64url(signature);
  });
}

}  // namespace proctor
