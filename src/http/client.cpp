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

size_t append_body(char* data, size_t /*item_size*/, size_t count, void* response) {
  std::string& body = static_cast<HttpResponse*>(response)->body;
  body.append(data, std::min(count, k_max_file_bytes - body.size()));
  return count;
}

size_t record_header(char* data, size_t /*item_size*/, size_t count, void* response) {
  const std::string_view line(data, count);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    static_cast<HttpResponse*>(response)->headers[lower(line.substr(0, colon))] =
        trim(line.substr(colon + 1));
  }
  return count;
}

int abort_if_abandoned(void* abandon, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                       curl_off_t /*sent*/) {
  return static_cast<const std::atomic<bool>*>(abandon)->load() ? 1 : 0;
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
  HttpResponse response;
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, record_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &response);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_abandoned);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &abandon);
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return fail(ErrorKind::unavailable, curl_easy_strerror(code));
  }
  long status = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  response.status = static_cast<int>(status);
  if (retry_after > 0) {
    response.retry_after = Seconds(static_cast<double>(retry_after));
  }
  return response;
}

}  // namespace proctor
