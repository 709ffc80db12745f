// The part of the Packer that keeps its hosts, and knows which of them serve each lane.

#include <algorithm>

#include "schedule/packer.hpp"

namespace proctor {
namespace {

size_t places_in(const Fit& fit) {
  return fit.width > 0 ? fit.suitable.count() / fit.width : 0;
}

}  // namespace

void Packer::add_server(size_t lane, HostId host, const Fit& fit) {
  m_servers[lane].hosts.insert(host);
  m_servers[lane].places += places_in(fit);
}

void Packer::remove_server(const HostCapacity& host) {
  for (const auto& [lane, fit] : host.fits) {
    m_servers[lane].hosts.erase(host.id);
    m_servers[lane].places -= places_in(fit);
  }
}

void Packer::add_host(HostCapacity capacity) {
  HostState& host = m_hosts[capacity.id];
  remove_server(host.capacity);
  host.capacity = std::move(capacity);
  host.load.shared_mib.resize(host.capacity.gpus);
  host.capacity.shareable_mib.resize(host.capacity.gpus);
  for (const auto& [lane, fit] : host.capacity.fits) {
    add_server(lane, host.capacity.id, fit);
  }
  m_candidates.insert(host.capacity.id);
}

void Packer::remove_host(HostId host) {
  if (const auto removed = m_hosts.extract(host)) {
    remove_server(removed.mapped().capacity);
    m_candidates.erase(host);
    m_withholding.erase(host);
  }
}

size_t Packer::add_lane(Lane lane, const std::map<HostId, Fit>& fits) {
  const size_t number = m_lanes.size();
  m_lanes.push_back(std::move(lane));
  m_waiting.emplace_back();
  m_servers.emplace_back();
  for (const auto& [host, fit] : fits) {
    m_hosts.at(host).capacity.fits.emplace(number, fit);
    add_server(number, host, fit);
  }
  return number;
}

void Packer::withhold(HostId host, const Devices& devices) {
  if (const auto found = m_hosts.find(host); found != m_hosts.end()) {
    found->second.withheld |= devices;
    m_withholding.insert(host);
  }
}

void Packer::release_withheld() {
  for (const HostId host : m_withholding) {
    m_hosts.at(host).withheld.reset();
  }
  m_withholding.clear();
}

bool Packer::has_host_for(size_t lane, const std::map<HostId, Devices>& excluded) const {
  return std::ranges::any_of(m_servers[lane].hosts, [&](HostId host) {
    const Fit& fit = m_hosts.at(host).fit(lane);
    const auto without = excluded.find(host);
    return (without == excluded.end() ? fit.suitable : fit.suitable & ~without->second).count() >= fit.width;
  });
}

size_t Packer::most_at_once(size_t lane) const {
  size_t count = 0;
  for (const HostId id : m_servers[lane].hosts) {
    const HostState& host = m_hosts.at(id);
    const Fit& fit = host.fit(lane);
    size_t places = fit.width == 0 ? host.capacity.cpu_slots : places_in(fit);
    for (size_t device = 0; device < host.capacity.gpus; ++device) {
      if (const long long share = share_of(host, lane, device); share > 0 && fit.suitable[device]) {
        places += static_cast<size_t>(host.capacity.shareable_mib[device] / share) - 1;
      }
    }
    count += std::min(host.capacity.slots, places);
  }
  return count;
}

bool Packer::is_in_use(HostId host, const Devices& devices) const {
  const auto found = m_hosts.find(host);
  return found != m_hosts.end() && ((found->second.load.busy | found->second.withheld) & devices).any();
}

}  // namespace proctor
