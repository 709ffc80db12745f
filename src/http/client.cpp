#include "http/client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

using Url = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

Url parse_url(const std::string& text) {
  Url url(curl_url(), curl_url_cleanup);
  if (url && curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) {
    url.reset();
  }
  return url;
}

std::string url_part(const Url& url, CURLUPart part) {
  char* text = nullptr;
  if (!url || curl_url_get(url.get(), part, &text, 0) != CURLUE_OK) {
    return "";
  }
  std::string result = text;
  curl_free(text);
  return result;
}

struct Transfer {
  CURL* curl = nullptr;
  bool status_suffices = false;
  const std::atomic<bool>* abandon = nullptr;
  HttpResponse response;
  std::optional<Seconds> answered_at;

  // Returns 0 until the final status has arrived.
  int status() const {
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    return code / 100 > 1 ? static_cast<int>(code) : 0;
  }
};

// A result other than `count` ends the transfer.
size_t append_body(char* data, size_t /*item_size*/, size_t count, void* state) {
  constexpr size_t k_start_bytes = 16'384;
  auto& transfer = *static_cast<Transfer*>(state);
  std::string& body = transfer.response.body;
  body.append(data, std::min(count, k_max_file_bytes - body.size()));
  return transfer.status_suffices && body.size() > k_start_bytes ? 0 : count;
}

size_t record_header(char* data, size_t /*item_size*/, size_t count, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  const std::string_view line(data, count);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    transfer.response.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  if (!transfer.answered_at && transfer.status() != 0) {
    transfer.answered_at = steady_now();
  }
  return count;
}

// The curl program reads these variables, but libcurl does not.
void trust_certificates_of_environment(CURL* curl) {
  const auto set_from = [&](CURLoption option, const char* variable) {
    const std::string path = environment_value(variable).value_or("");
    return !path.empty() && curl_easy_setopt(curl, option, path.c_str()) == CURLE_OK;
  };
  if (!set_from(CURLOPT_CAINFO, "CURL_CA_BUNDLE")) {
    set_from(CURLOPT_CAPATH, "SSL_CERT_DIR");
    set_from(CURLOPT_CAINFO, "SSL_CERT_FILE");
  }
}

std::string describe_curl_error(CURLcode code) {
  const bool is_about_trust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return curl_easy_strerror(code) +
         std::string(is_about_trust ? "; CURL_CA_BUNDLE or SSL_CERT_FILE can name the certificates to trust"
                                    : "");
}

// To hang up at once would make the receiver fail as it writes an ordinary short body.
int abort_if_unwanted(void* state, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                      curl_off_t /*sent*/) {
  constexpr Seconds k_body_grace{0.5};
  const auto& transfer = *static_cast<const Transfer*>(state);
  const bool has_enough =
      transfer.status_suffices && transfer.answered_at && steady_now() - *transfer.answered_at > k_body_grace;
  return has_enough || transfer.abandon->load() ? 1 : 0;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Result<> check_http_url(const std::string& url) {
  const std::string scheme = url_part(parse_url(url), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    return fail(ErrorKind::invalid_input, "give a full address that starts with http:// or https://");
  }
  return {};
}

std::string url_origin(const std::string& url) {
  const Url parsed = parse_url(url);
  const std::string port = url_part(parsed, CURLUPART_PORT);
  return url_part(parsed, CURLUPART_SCHEME) + "://" + url_part(parsed, CURLUPART_HOST) +
         (port.empty() ? "" : ":" + port);
}

Result<HttpResponse> http_send(const HttpRequest& request, const std::atomic<bool>& abandon) {
  static const CURLcode k_initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (const auto valid = check_http_url(request.url); !valid) {
    return fail(valid.error());
  }
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  if (k_initialised != CURLE_OK || !handle) {
    return fail(ErrorKind::system, "libcurl could not start");
  }
  // An empty Expect header stops libcurl from waiting for "100 Continue", which many simple receivers never
  // send.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const std::string& header : request.headers) {
    if (!headers || curl_slist_append(headers.get(), header.c_str()) == nullptr) {
      return fail(ErrorKind::system, "libcurl is out of memory");
    }
  }
  CURL* curl = handle.get();
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (request.method != "GET") {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max(1L, static_cast<long>(request.timeout.count() * 1000)));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  trust_certificates_of_environment(curl);
  // A proxy's own "200 Connection established" must not count as the answer.
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  Transfer transfer{curl, request.status_suffices, &abandon};
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, record_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_unwanted);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  const CURLcode code = curl_easy_perform(curl);
  HttpResponse response = std::move(transfer.response);
  response.status = transfer.status();
  if (code != CURLE_OK && (!request.status_suffices || response.status == 0)) {
    return fail(ErrorKind::unavailable, describe_curl_error(code));
  }
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  if (retry_after > 0) {
    response.retry_after = Seconds(static_cast<double>(retry_after));
  }
  return response;
}

}  // namespace proctor
