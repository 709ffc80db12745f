#include "schedule/packer.hpp"

#include <algorithm>
#include <tuple>

namespace proctor {
namespace {

// How far down a lane to look for a job that fits a gap; keeps a choice cheap in a long queue.
constexpr size_t k_backfill_depth = 256;
// A job may overrun a reservation by this share of its own length. Estimates are never exact, and an idle
// GPU for the whole length costs more than so short a delay.
constexpr double k_overrun_allowed = 0.02;
// A job past its estimate is expected to go on for this share of the time it has taken so far.
constexpr double k_overdue_share = 0.25;

}  // namespace

Packer::Packer(std::vector<Lane> lanes, std::vector<Job> jobs, Capacity capacity)
    : m_lanes(std::move(lanes)), m_jobs(std::move(jobs)), m_capacity(capacity), m_waiting(m_lanes.size()) {}

bool Packer::is_open(size_t lane) const {
  const Lane& asked = m_lanes[lane];
  return !m_waiting[lane].empty() && !(asked.serial_group && m_busy_groups.contains(*asked.serial_group)) &&
         (asked.width > 0 || m_cpu_tests < m_capacity.cpu_tests);
}

std::vector<size_t> Packer::open_lanes() const {
  std::vector<size_t> lanes;
  for (size_t lane = 0; lane < m_lanes.size() && m_running.size() < m_capacity.tests; ++lane) {
    if (is_open(lane)) {
      lanes.push_back(lane);
    }
  }
  std::ranges::sort(lanes, {}, [&](size_t lane) { return *m_waiting[lane].begin(); });
  return lanes;
}

// Leaves the GPUs that other lanes depend on, so that an any-GPU test does not take the only H100.
Devices Packer::least_wanted(const Devices& from, size_t count) const {
  if (count == 0 || from.count() == count) {
    return count == 0 ? Devices() : from;
  }
  std::vector<std::pair<size_t, size_t>> by_demand;
  for (size_t device = 0; device < m_capacity.gpus; ++device) {
    if (from[device]) {
      size_t demand = 0;
      for (size_t lane = 0; lane < m_lanes.size(); ++lane) {
        demand += m_lanes[lane].suitable[device] ? m_waiting[lane].size() : 0;
      }
      by_demand.emplace_back(demand, device);
    }
  }
  std::ranges::sort(by_demand);
  Devices chosen;
  for (size_t i = 0; i < count; ++i) {
    chosen.set(by_demand[i].second);
  }
  return chosen;
}

std::optional<Packer::Reservation> Packer::reserve(const Lane& lane, const Devices& free, Seconds now) const {
  std::vector<std::pair<Seconds, size_t>> releases;
  for (const Running& running : m_running) {
    const Seconds expected = running.since + m_jobs[running.start.job].estimate;
    const Seconds end = expected >= now ? expected : now + (now - expected) * k_overdue_share;
    releases.emplace_back(end, (running.start.devices & lane.suitable).count());
  }
  std::ranges::sort(releases);
  const Devices idle = free & lane.suitable;
  size_t released = 0;
  for (const auto& [end, count] : releases) {
    released += count;
    if (released + idle.count() >= lane.width) {
      return Reservation{least_wanted(idle, lane.width - std::min(released, lane.width)), end};
    }
  }
  return std::nullopt;
}

std::optional<Packer::Start> Packer::backfill(size_t lane, const Devices& free,
                                              const Reservation& reservation, Seconds now) const {
  const size_t width = m_lanes[lane].width;
  const Devices idle = free & m_lanes[lane].suitable;
  if (const Devices spare = idle & ~reservation.devices; spare.count() >= width) {
    return Start{*m_waiting[lane].begin(), least_wanted(spare, width)};
  }
  size_t looked_at = 0;
  for (const size_t job : m_waiting[lane]) {
    if (idle.count() < width || ++looked_at > k_backfill_depth) {
      break;
    }
    if (now + m_jobs[job].estimate * (1 - k_overrun_allowed) <= reservation.until) {
      return Start{job, least_wanted(idle, width)};
    }
  }
  return std::nullopt;
}

std::optional<Packer::Start> Packer::choose(Seconds now, const Devices& withheld) const {
  const Devices free = ~(m_busy | withheld);
  std::optional<Reservation> reservation;
  std::optional<Start> best;
  for (const size_t lane : open_lanes()) {
    const Devices idle = free & m_lanes[lane].suitable;
    if (reservation) {
      const auto start = backfill(lane, free, *reservation, now);
      best = start && (!best || start->job < best->job) ? start : best;
    } else if (idle.count() >= m_lanes[lane].width) {
      return Start{*m_waiting[lane].begin(), least_wanted(idle, m_lanes[lane].width)};
    } else {
      reservation = reserve(m_lanes[lane], free, now);
    }
  }
  return best;
}

bool Packer::may_succeed(const Start& running, size_t job, Seconds now, const Devices& withheld) {
  const Lane& lane = m_lanes[m_jobs[job].lane];
  if (lane.pool || (running.devices & lane.suitable).count() != lane.width) {
    return lane.pool.has_value();
  }
  // Plays out what would start if `running` ended now, until something of this lane takes its place.
  const auto saved = std::tuple(m_running, m_busy_groups, m_cpu_tests, m_busy);
  std::vector<size_t> played;
  vacate(running);
  std::optional<Start> start;
  while ((start = choose(now, withheld)) && m_jobs[start->job].lane != m_jobs[job].lane &&
         (start->devices & running.devices).none()) {
    played.push_back(start->job);
    dequeue(start->job);
    occupy(*start, now);
  }
  bool allowed = start && m_jobs[start->job].lane == m_jobs[job].lane;
  if (allowed && m_jobs[job].estimate > m_jobs[start->job].estimate) {
    // A longer job than the one chosen must not be in the way of an earlier, wider one.
    allowed = std::ranges::none_of(open_lanes(), [&](size_t other) {
      return m_lanes[other].width > lane.width && (m_lanes[other].suitable & running.devices).any() &&
             *m_waiting[other].begin() < start->job;
    });
  }
  std::ranges::for_each(played, [&](size_t place) { enqueue(place); });
  std::tie(m_running, m_busy_groups, m_cpu_tests, m_busy) = saved;
  return allowed;
}

void Packer::occupy(const Start& start, Seconds now) {
  const Lane& lane = m_lanes[m_jobs[start.job].lane];
  m_running.push_back({start, now});
  m_busy |= start.devices;
  m_cpu_tests += lane.width == 0 ? 1 : 0;
  if (lane.serial_group) {
    m_busy_groups.insert(*lane.serial_group);
  }
}

void Packer::vacate(const Start& start) {
  const Lane& lane = m_lanes[m_jobs[start.job].lane];
  m_running.erase(std::ranges::find_if(m_running, [&](const Running& running) {
    return running.start.job == start.job && running.start.devices == start.devices;
  }));
  m_busy &= ~start.devices;
  m_cpu_tests -= lane.width == 0 ? 1 : 0;
  if (lane.serial_group) {
    m_busy_groups.erase(m_busy_groups.find(*lane.serial_group));
  }
}

}  // namespace proctor
