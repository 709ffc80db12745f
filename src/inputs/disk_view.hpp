#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "evidence/checkout_view.hpp"
#include "inputs/checkout.hpp"
#include "inputs/digest_cache.hpp"
#include "inputs/output_manifest.hpp"

namespace proctor {

// What will be at some paths once a step has finished.
struct FutureOutputs {
  std::vector<std::string> outputs;
  std::optional<OutputManifest> manifest;  // without it, the step has yet to make them
};

// Makes views of a real checkout. A file is read again only after it has changed.
class DiskViews {
 public:
  // The checkout must outlive this object, and this object its views.
  DiskViews(const CheckoutOptions& options, const Checkout& checkout);
  DiskViews(const DiskViews&) = delete;
  DiskViews& operator=(const DiskViews&) = delete;
  ~DiskViews();

  // Where several of `future` have a path, the last one counts.
  std::unique_ptr<CheckoutView> view(std::vector<FutureOutputs> future);

 private:
  class View;

  std::optional<FileDigest> file_digest(const std::string& path, const FileStamp& stamp);
  std::optional<FileDigest> link_digest(const std::string& path, const FileStamp& stamp) const;
  std::string absolute(const std::string& path) const { return m_place.root + "/" + path; }

  const Checkout& m_checkout;
  ObservedCheckout m_place;
  std::vector<std::string> m_own_paths;
  std::vector<std::string> m_outputs;
  DigestCache m_cache;
  std::unordered_map<std::string, std::pair<FileStamp, FileDigest>> m_digests;
};

}  // namespace proctor
