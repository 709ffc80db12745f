#pragma once

#include "bot/forge_events.hpp"

namespace proctor {

void fields(const auto& visit, Thread& thread) {
  visit("repository", thread.repository);
  visit("pull", thread.pull);
}

}  // namespace proctor
