#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "app/past_runs.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/subcommand.hpp"

namespace proctor {
namespace {

// For each listed test, the mean over the stages that have measured it, to the millisecond.
std::map<std::string, Seconds> measured_durations(const Catalog& catalog, const StatsByStage& test_stats) {
  std::map<std::string, std::vector<Seconds>> estimates;
  for (const auto& [stage, tests] : test_stats) {
    for (const auto& [test, habit] : tests) {
      if (habit.estimate) {
        estimates[test].push_back(*habit.estimate);
      }
    }
  }
  std::map<std::string, Seconds> durations;
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      for (const Entry& entry : block.entries) {
        if (const auto found = estimates.find(entry.id); found != estimates.end()) {
          const Seconds sum = std::accumulate(found->second.begin(), found->second.end(), Seconds(0));
          durations[entry.id] =
              Seconds(std::ceil(sum.count() * 1000 / static_cast<double>(found->second.size())) / 1000);
        }
      }
    }
  }
  return durations;
}

class DurationsCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"durations update", "Write measured durations to the file that balances shards", {}};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    Catalog catalog = load_catalog(invocation.project, diagnostics);
    const auto test_stats =
        open_existing_store(invocation.project).and_then([](std::optional<Store>&& store) {
          return store ? store->test_stats() : StatsByStage{};
        });
    if (!test_stats) {
      diagnostics.error({}, test_stats.error().message);
    }
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    const std::string& file = catalog.config.project.durations.path;
    const auto measured = measured_durations(catalog, *test_stats);
    if (measured.empty()) {
      return print_error(fmt::format("no listed test has passed in a stored run, so {} stays as it is", file),
                         ExitCode::empty_selection);
    }
    size_t added = 0;
    for (const auto& [test, duration] : measured) {
      added += catalog.durations.of(test) ? 0 : 1;
      catalog.durations.set(test, duration);
    }
    if (const auto written =
            write_file_atomically(invocation.project.path(file), catalog.durations.to_json());
        !written) {
      return print_error(written.error().message);
    }
    print_data(
        fmt::format("Wrote {} to {} ({} new). Commit it, so that every machine makes the same shards.\n",
                    counted(measured.size(), "measured duration"), file, added));
    return ExitCode::ok;
  }
};

}  // namespace

std::unique_ptr<Subcommand> make_durations_command() {
  return std::make_unique<DurationsCommand>();
}

}  // namespace proctor
