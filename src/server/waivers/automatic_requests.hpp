#pragma once

// The pull requests that the server proposes without a command. These functions only write to the store, so
// they can be called inside a transaction.

#include "server/commands/bot.hpp"

namespace proctor {

struct ConfirmedFailure;
struct WaiveVerifyResult;

// For `waive_pr`.
void request_waiver(const Bot& bot, const Repository& repository, const ConfirmedFailure& failure);

// For `verify_waivers`. Call it also if no waiver has passed, because an earlier proposal is then withdrawn.
void request_removal(BotStore& store, const BotRun& run, const WaiveVerifyResult& result);

}  // namespace proctor
