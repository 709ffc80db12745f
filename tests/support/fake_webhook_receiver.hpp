#pragma once

#include <deque>
#include <string>
#include <vector>

#include "http/client.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {

// Stands in for `http_send`. It gives scripted answers, and keeps a log of the requests.
class FakeWebhookReceiver {
 public:
  explicit FakeWebhookReceiver(FakeClock& clock) : m_clock(clock) {}

  HttpSend send() {
    return [this](const HttpRequest& request, const std::atomic<bool>& /*abandon*/) {
      requests.push_back(request);
      arrival_ms.push_back(std::chrono::round<std::chrono::milliseconds>(m_clock.now()).count());
      m_clock.advance(latency);
      Result<HttpResponse> answer = answers.front();
      if (answers.size() > 1) {
        answers.pop_front();
      }
      return answer;
    };
  }

  // Each request takes the next answer. The last one is given to all further requests.
  std::deque<Result<HttpResponse>> answers{HttpResponse{200}};
  Seconds latency{};

  std::vector<HttpRequest> requests;
  std::vector<long> arrival_ms;

 private:
  FakeClock& m_clock;
};

}  // namespace proctor::testing
