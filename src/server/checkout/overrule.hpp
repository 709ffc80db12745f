#pragma once

#include "catalog/catalog.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Takes out of an untrusted catalog all that is the operator's or the target branch's to say, and puts in
// what they do say. Warns of the Slurm keys that it drops.
void overrule(Catalog& catalog, const Config& target, const ServerConfig& server, Diagnostics& diagnostics);

}  // namespace proctor
