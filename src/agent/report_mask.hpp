#pragma once

// Keeps secrets out of an agent's report. In a case's id, a secret is replaced by its variable's name. The
// controller knows the case only by that id, so the agent translates the ids in a request back.

#include "agent/protocol.hpp"
#include "base/secret_mask.hpp"

namespace proctor {

// The request with the ids that the framework knows.
TestRequest with_real_case_ids(TestRequest request, const SecretMask& mask);

// `request` is as the controller sent it. The names of metrics are left for the controller to mask, because
// it must first compare them with the floors.
void mask_report(AttemptReport& report, const TestRequest& request, const SecretMask& mask);

}  // namespace proctor
