// Asks CUDA and NVML which GPUs the node has, and how they are joined.
#pragma once

#include <string>

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

// Returns a report with the first `devices` GPUs, all their pairs and the driver's version.
Report survey_node(int devices);

// Reads the state of the links again, so that a link that went down under load counts as down.
void survey_links(Report& report);

// Finds the GPUs that the driver has lost, or that CUDA does not see.
Findings find_missing_gpus(int devices);

// Finds the devices that are only a part of a GPU.
Findings find_mig_instances(const Report& report);

// Binds the calling thread to the processors nearest to a GPU. Returns false if it cannot.
bool bind_thread_near(const std::string& bus_id);

}  // namespace kernels::acceptance
