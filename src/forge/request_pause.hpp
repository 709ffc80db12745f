#pragma once

#include <optional>
#include <string>

#include "forge/forge.hpp"
#include "http/client.hpp"

namespace proctor {

// A forge may refuse one kind of request and accept the others. `sign_in` is a request for a token.
enum class RequestKind { read, write, sign_in };

// Returns how long the response asks the client to wait, or nothing if it reports no rate limit. `earlier`
// counts the rate limits in a row before this one.
std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now, int earlier = 0);

// Decides from the forge's responses when no request may be sent. GitHub bans a client that goes on during a
// rate limit, and locks an account after several requests with bad credentials.
class RequestPause {
 public:
  // Returns true if the response starts a pause.
  bool note(RequestKind kind, const HttpResponse& response, Seconds now, WallTime wall_time);
  // Returns the error with which a request fails unsent, or nothing if it may be sent.
  std::optional<ForgeError> refusal(Seconds now) const;
  ForgeHealth health(Seconds now) const;

 private:
  // Refusals in a row. Only a success of the refused kind ends them.
  struct Streak {
    int length = 0;
    RequestKind kind = RequestKind::read;

    void extend(RequestKind refused) { *this = {length + 1, refused}; }
  };

  Seconds m_until{};
  Streak m_rate_limits;
  Streak m_bad_credentials;
  bool m_locked_out = false;  // nothing has succeeded since the credentials were refused
};

}  // namespace proctor
