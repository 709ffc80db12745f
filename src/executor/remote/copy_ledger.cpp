#include "executor/remote/copy_ledger.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace proctor {
namespace {

// A listing passes over the content of a folder that may not be read.
bool may_be_hidden(const std::string& path, const FileListing& listing) {
  constexpr uint32_t k_readable = S_IRUSR | S_IXUSR;
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (const auto folder = listing.find(path.substr(0, slash));
        folder != listing.end() && S_ISDIR(folder->second.mode) &&
        (folder->second.mode & k_readable) != k_readable) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string encode_ledger(const CopyLedger& ledger) {
  std::string text;
  for (const auto& [path, file] : ledger) {
    text += path + '\0' + file.here.text() + '\0' + file.there.text() + '\0';
  }
  return text;
}

CopyLedger decode_ledger(std::string_view text) {
  CopyLedger ledger;
  const auto fields = split(text, '\0');
  for (size_t i = 0; i + 3 < fields.size(); i += 3) {
    ledger.emplace(fields[i], CopiedFile{parse_stamp(fields[i + 1]), parse_stamp(fields[i + 2])});
  }
  return ledger;
}

std::vector<std::string> plan_reset(CopyLedger& ledger, const FileListing& here, const FileListing& there) {
  std::erase_if(ledger, [&](const auto& entry) {
    const auto found = there.find(entry.first);
    return found == there.end() || found->second != entry.second.there;
  });
  std::vector<std::string> removed;
  for (auto entry = there.rbegin(); entry != there.rend(); ++entry) {
    const auto original = here.find(entry->first);
    const bool stays_folder =
        S_ISDIR(entry->second.mode) && original != here.end() && S_ISDIR(original->second.mode);
    if (!stays_folder && !ledger.contains(entry->first)) {
      removed.push_back(entry->first);
    }
  }
  return removed;
}

CopyPlan plan_upload(const CopyLedger& ledger, const FileListing& here) {
  CopyPlan plan;
  for (auto entry = ledger.rbegin(); entry != ledger.rend(); ++entry) {
    if (!here.contains(entry->first)) {
      plan.removed.push_back(entry->first);
    }
  }
  for (const auto& [path, stamp] : here) {
    if (const auto known = ledger.find(path); known == ledger.end() || known->second.here != stamp) {
      plan.copied.push_back(path);
    }
  }
  return plan;
}

CopyPlan plan_download(const CopyLedger& ledger, const FileListing& there,
                       const std::vector<std::string>& paths) {
  const auto is_wanted = [&](const std::string& path) {
    return std::ranges::any_of(paths, [&](const std::string& folder) { return is_within(path, folder); });
  };
  CopyPlan plan;
  for (auto entry = ledger.rbegin(); entry != ledger.rend(); ++entry) {
    if (!there.contains(entry->first) && is_wanted(entry->first) && !may_be_hidden(entry->first, there)) {
      plan.removed.push_back(entry->first);
    }
  }
  for (const auto& [path, stamp] : there) {
    if (const auto known = ledger.find(path);
        is_wanted(path) && (known == ledger.end() || known->second.there != stamp)) {
      plan.copied.push_back(path);
    }
  }
  return plan;
}

bool is_edited_here(const CopyLedger& ledger, const std::string& path, FileStamp here) {
  if (here == FileStamp{} || S_ISDIR(here.mode)) {
    return false;
  }
  const auto known = ledger.find(path);
  const FileStamp copied = known == ledger.end() ? FileStamp{} : known->second.here;
  here.changed_ns = copied.changed_ns;
  return here != copied;
}

void translate_observation(ObservedAccess& observation, const CopyLedger& ledger, const std::string& root) {
  constexpr int64_t k_no_time = -1;
  for (size_t i = 0; i < std::min(observation.read.size(), observation.changed_ns.size()); ++i) {
    const std::string& path = observation.read[i];
    const auto known = ledger.find((std::filesystem::path(root) / path).lexically_normal().string());
    const bool is_as_sent = known != ledger.end() && known->second.there != FileStamp{} &&
                            known->second.there.changed_ns == observation.changed_ns[i] &&
                            !std::ranges::binary_search(observation.written, path);
    observation.changed_ns[i] = is_as_sent ? known->second.here.changed_ns : k_no_time;
  }
}

}  // namespace proctor
