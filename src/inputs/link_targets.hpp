#pragma once

#include "inputs/checkout_scan.hpp"

namespace proctor {

// Gives each link of the scan a digest of its text and of what it leads to, and records the targets so that
// they can be watched. In an untrusted checkout, a target that is not among the files counts by its stamp,
// and is not read.
void hash_links(CheckoutScan& scan, const CheckoutPaths& paths, DigestCache& cache, bool untrusted);

}  // namespace proctor
