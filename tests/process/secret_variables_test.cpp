#include "process/secret_variables.hpp"

#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a variable holds a secret if it is named like one, or is listed") {
  for (const char* name : {"HF_TOKEN", "my_secret_x", "DbPassword", "API_KEY", "LICENSE_A"}) {
    CHECK(holds_secret(name, "abc123xyz", {"LICENSE_*"}));
  }
  CHECK_FALSE(holds_secret("KEYBOARD", "abc123xyz", {"LICENSE_*"}));
  CHECK(holds_secret("DB_PASSWORD", "123456", {}));
  CHECK(holds_secret("AWS_SECRET_ACCESS_KEY", "/k7Qx0/aZ19+invented", {}));
}

TEST_CASE("settings with the name of a secret are no secrets") {
  CHECK(secrets_among({{"TOKENIZERS_PARALLELISM", "false"},
                       {"USE_SECRET", "1"},
                       {"MAX_TOKENS", "16777216"},
                       {"SORT_KEY", "latency"},
                       {"SECRET_MODE", "Disabled"},
                       {"HF_TOKEN_PATH", "/no/such/token"},
                       {"SSH_KEY", "/dev/null"}},
                      {})
            .empty());
}

}  // namespace proctor::testing
