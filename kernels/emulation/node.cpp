#include "emulation/node.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "emulation/machine.hpp"
#include "emulation/platform.hpp"

namespace kernels::emulation {
namespace {

NodeModel& current_node() {
  static NodeModel model = two_group_node();
  return model;
}

}  // namespace

int NodeModel::nvlinks(int from, int to) const {
  return links[from][to].direct_nvlinks + std::min(gpus[from].switch_links, gpus[to].switch_links);
}

NodeModel pcie_node(int gpus) {
  const LinkModel link{.peer_access = true};
  return {std::vector<GpuModel>(gpus), std::vector(gpus, std::vector(gpus, link))};
}

NodeModel nvswitch_node(int gpus) {
  NodeModel model = pcie_node(gpus);
  for (GpuModel& gpu : model.gpus) {
    gpu.switch_links = 18;
  }
  return model;
}

NodeModel two_group_node() {
  constexpr int k_group = 4;
  NodeModel model = pcie_node(2 * k_group);
  for (int from = 0; from < 2 * k_group; ++from) {
    for (int to = 0; to < 2 * k_group; ++to) {
      const bool joined = from != to && from / k_group == to / k_group;
      model.links[from][to] = {.peer_access = joined, .direct_nvlinks = joined ? 6 : 0};
    }
  }
  return model;
}

const NodeModel& node() {
  return current_node();
}

ScopedNode::ScopedNode(NodeModel model) {
  current_node() = std::move(model);
  reset_devices();
}

ScopedNode::~ScopedNode() {
  current_node() = two_group_node();
  reset_devices();
}

int architecture_of(int device) {
  return node().gpus[device].architecture.value_or(architecture());
}

std::string bus_id_of(int device) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "0000:%XA:00.0", device);
  return text.data();
}

double memory_rate(int device) {
  return 1000e9 * node().gpus[device].speed;
}

double host_link_rate(int device) {
  return 25e9 * node().gpus[device].host_link_speed;
}

double link_rate(int from, int to, bool has_peer_access) {
  const int nvlinks = node().nvlinks(from, to);
  const double direct = nvlinks > 0 ? 25e9 * nvlinks : 20e9;
  return (has_peer_access ? direct : 10e9) * node().links[from][to].speed;
}

}  // namespace kernels::emulation
