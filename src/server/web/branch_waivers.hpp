#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "report/html/waivers_html.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// The waive file of a repository's default branch, at one commit.
struct WaiverList {
  std::string branch;
  std::string commit;
  std::vector<WaiverRow> rows;
};

enum class WaiverListTrouble { none, forge_is_down, file_has_errors };

struct KnownWaivers {
  std::shared_ptr<const WaiverList> list =
      std::make_shared<WaiverList>();  // without a commit until it is read
  WaiverListTrouble trouble = WaiverListTrouble::none;
  bool is_checking = false;
};

// Keeps each repository's waivers, and brings them up to date on a thread of its own when they are asked for.
// A page therefore does not depend on the forge, and readers cannot use up the forge's rate limit. Threads
// may share one object, which must be destroyed before the context.
class BranchWaivers {
 public:
  enum class Wait { no, briefly };

  // Begins to read what the mirrors have, so that the first reader need not wait for git.
  explicit BranchWaivers(const PageContext& context);

  KnownWaivers get(const PageContext& context, const Repository& repository, Wait wait);

 private:
  struct Entry {
    KnownWaivers known;
    Seconds stale_at{};
    std::string seen_tip;  // the branch's commit in the mirror when the last check began
    std::jthread checker;
  };

  void check(const PageContext& context, const Repository& repository, Entry& entry,
             const WaiverList& fetched);
  WaiverListTrouble read_from_forge(const PageContext& context, const Repository& repository, Entry& entry);
  bool read_commit(const PageContext& context, const Repository& repository, Entry& entry, WaiverList list);

  std::mutex m_mutex;
  std::condition_variable m_changed;
  std::map<std::string, Entry> m_entries;  // last, so that the threads end first
};

}  // namespace proctor
