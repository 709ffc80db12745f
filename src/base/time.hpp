#pragma once

#include <chrono>
#include <string>

namespace proctor {

using Seconds = std::chrono::duration<double>;
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

WallTime wall_now();
// The time since an arbitrary start. It never jumps.
Seconds steady_now();

// Returns a text such as "0.25s", "12.3s", "4m 05s" or "2h 10m".
std::string format_duration(Seconds duration);
// Returns a text such as "2026-03-01T12:00:00Z".
std::string format_utc(WallTime time);
// Returns a text such as "2026-03-01 13:00", in the local time zone.
std::string format_local(WallTime time);

}  // namespace proctor
