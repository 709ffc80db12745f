#include <filesystem>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/sections.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr size_t k_most_artifact_links = 5000;

// A page in a file links by a relative path, so that it still works when a CI system archives both together.
std::string artifact_link(const fs::path& folder, const std::string& name, const LinkPrefixes& links,
                          const std::string& page_folder) {
  const fs::path path =
      (links.log.empty() ? folder.lexically_proximate(page_folder) : folder.filename()) / name;
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path.native(), '/')) {
    segments.push_back(url_encoded(segment));
  }
  return links.log + join(segments, "/");
}

}  // namespace

Json artifacts_view(const RunRecord& run, const LinkPrefixes& links, const std::string& page_folder) {
  Json rows = Json::array();
  size_t count = 0;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const Attempt& attempt : test.attempts) {
        Json files = Json::array();
        for (const std::string& name : attempt.artifacts) {
          if (++count <= k_most_artifact_links) {
            files.push_back(
                {{"name", name},
                 {"href", artifact_link(artifact_folder(attempt.log), name, links, page_folder)}});
          }
        }
        if (!files.empty()) {
          rows.push_back({{"id", test.id},
                          {"stage", stage.header.name},
                          {"attempt", attempt.number},
                          {"files", std::move(files)}});
        }
      }
    }
  }
  if (count == 0) {
    return nullptr;
  }
  return {{"count", count},
          {"rows", std::move(rows)},
          {"more", count > k_most_artifact_links ? std::to_string(count - k_most_artifact_links) : ""}};
}

}  // namespace proctor
