#include "waivers/failures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "waivers/coverage.hpp"

namespace proctor {
namespace {

class FailureScopes {
 public:
  FailureScopes(const TestIndex& index, const std::vector<std::string>& hardware, Diagnostics& diagnostics)
      : m_index(index), m_catalog(index.catalog()), m_hardware(hardware), m_diagnostics(diagnostics) {
    for (const Stage& stage : m_catalog.stages) {
      const StageDefinition& definition = m_catalog.definition_of(stage);
      m_stages[stage.name] = m_stages[definition.name] = &definition;
    }
  }

  std::vector<Waiver> waivers(const std::vector<ReportedFailure>& failures) {
    std::vector<std::pair<std::string, const ReportedFailure*>> named;
    for (const ReportedFailure& failure : failures) {
      if (const auto test = is_on_wanted_hardware(failure) ? waivable_name(failure) : std::nullopt) {
        named.emplace_back(*test, &failure);
        m_failures[*test].push_back(&failure);
      }
    }
    std::vector<Waiver> wanted;
    for (const auto& [test, failure] : named) {
      for (const std::string& scope : scopes_for(test, *failure)) {
        wanted.push_back({scope, test});
      }
    }
    if (m_hardware_silenced.size() > 1) {
      m_diagnostics.warning(
          {}, fmt::format("the report does not say where the tests failed, so they are waived on {}; --on "
                          "names the hardware",
                          join_some({m_hardware_silenced.begin(), m_hardware_silenced.end()}, 4)));
    }
    return wanted;
  }

 private:
  const StageDefinition* stage_named(const std::string& name) const {
    const auto found = m_stages.find(name);
    return found == m_stages.end() ? nullptr : found->second;
  }

  Gpu device_of(const ReportedFailure& failure) const {
    const auto model = DeviceScope::parse(failure.model, m_catalog.config.project.gpu_types);
    return model ? model->example() : Gpu{};
  }

  bool is_on_wanted_hardware(const ReportedFailure& failure) const {
    const StageDefinition* stage = stage_named(failure.stage);
    if (m_hardware.empty() || stage == nullptr || lacks_model(*stage, failure)) {
      return true;
    }
    const WaiverTarget target =
        waiver_target(*stage, failure.stage, device_of(failure), m_catalog.config.project.gpu_types);
    return std::ranges::any_of(m_hardware,
                               [&](const std::string& scope) { return in_scope(Waiver{scope}, target); });
  }

  static bool lacks_model(const StageDefinition& stage, const ReportedFailure& failure) {
    return failure.model.empty() && hardware_scope(stage) != stage.gpu;
  }

  // A case that no waiver can name is waived with its entry.
  std::optional<std::string> waivable_name(const ReportedFailure& failure) {
    const auto holders = m_index.entry_matches(failure.test);
    const bool entry_is_listed = m_index.lists(failure.entry);
    if (entry_is_listed ? std::ranges::count(holders, failure.entry, &EntryMatch::entry) > 0
                        : !holders.empty()) {
      return failure.test;
    }
    if (entry_is_listed) {
      return failure.entry;
    }
    m_diagnostics.warning({}, fmt::format("'{}' failed, but no list has it any more", failure.test));
    return std::nullopt;
  }

  bool failed_at(const std::string& test, const Occurrence& occurrence) const {
    return std::ranges::any_of(m_failures.at(test), [&](const ReportedFailure* failure) {
      return stage_named(failure->stage) == &stage_of(m_catalog, occurrence) &&
             (failure->gpu.empty() || failure->gpu == stage_of(m_catalog, occurrence).gpu) &&
             (!occurrence.device || occurrence.device->covers(device_of(*failure)));
    });
  }

  std::vector<std::string> scopes_for(const std::string& test, const ReportedFailure& failure) {
    const StageDefinition* stage = stage_named(failure.stage);
    // After --any-gpu, or a change to the stage, the failure says nothing about the stage's own hardware.
    if (stage != nullptr && !failure.gpu.empty() && failure.gpu != stage->gpu) {
      m_diagnostics.warning({}, fmt::format("'{}' failed on other hardware than {} has, so it is not waived",
                                            test, failure.stage));
      return {};
    }
    if (!m_hardware.empty() && (stage == nullptr || lacks_model(*stage, failure))) {
      return m_hardware;
    }
    if (stage == nullptr) {
      return {scope_without_stage(test, failure)};
    }
    const auto scope =
        first_scope_within(m_index, test, {hardware_scope(*stage, failure.model), stage->name, failure.stage},
                           [&](const Occurrence& occurrence) { return failed_at(test, occurrence); });
    if (!scope) {
      m_diagnostics.warning({}, fmt::format("'{}' failed in {}, but {}", test, failure.stage,
                                            occurrences_of(m_index, Waiver{stage->name, test}).empty()
                                                ? "that stage does not have it any more"
                                                : "each scope for that stage also covers stages where it did "
                                                  "not fail; waive it by its name"));
    }
    return scope ? std::vector{*scope} : std::vector<std::string>{};
  }

  // The report is another system's, or that of a list that was run without a stage.
  std::string scope_without_stage(const std::string& test, const ReportedFailure& failure) {
    std::string scope = failure.gpu.empty() || failure.gpu == k_any_gpu || failure.gpu == k_all_gpus
                            ? failure.model
                            : failure.gpu;
    if (scope.empty()) {
      for (const Occurrence& occurrence : occurrences_of(m_index, test, {})) {
        m_hardware_silenced.insert(hardware_scope(stage_of(m_catalog, occurrence)));
      }
    }
    return scope;
  }

  const TestIndex& m_index;
  const Catalog& m_catalog;
  const std::vector<std::string>& m_hardware;
  Diagnostics& m_diagnostics;
  std::map<std::string, const StageDefinition*> m_stages;
  std::map<std::string, std::vector<const ReportedFailure*>> m_failures;  // by the name that is waived
  std::set<std::string> m_hardware_silenced;                              // by waivers without a scope
};

}  // namespace

std::vector<Waiver> waivers_for_failures(const TestIndex& index, const std::vector<ReportedFailure>& failures,
                                         const std::vector<std::string>& hardware, Diagnostics& diagnostics) {
  return FailureScopes(index, hardware, diagnostics).waivers(failures);
}

}  // namespace proctor
