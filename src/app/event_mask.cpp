#include "app/event_mask.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/overloaded.hpp"
#include "base/text_fields.hpp"
#include "process/secret_variables.hpp"
#include "record/attempt_fields.hpp"

namespace proctor {

EventMask::EventMask(const Plan& plan) {
  const BranchPolicy& policy = plan.catalog->config.policy;
  SecretValues secrets = visible_secrets({}, policy.secrets);
  SecretValues own = secrets;
  std::erase_if(own, [](const auto& secret) { return !is_own_secret(secret.first); });
  for (const PlannedStage& stage : plan.stages) {
    secrets.merge(secrets_among(stage.definition->env, policy.secrets));
  }
  m_all = SecretMask(secrets);
  m_own = SecretMask(own);
  for (const Floor& floor : plan.catalog->config.project.floors) {
    m_floor_metrics.insert(floor.metric);
  }
}

void EventMask::mask_attempt(Attempt& attempt) const {
  change_texts(attempt, [&](std::string_view key, std::string& text) {
    if (key == "id") {
      text = m_own.with_names(text);
    } else if (key == "name") {
      text = m_floor_metrics.contains(text) ? text : m_all.with_names(text);
    } else if (key != "log" && key != "file") {
      text = m_all.apply(text);
    }
  });
}

Event EventMask::apply(Event event) const {
  const auto mask = [&](std::string& text) { text = m_all.apply(text); };
  std::visit(Overloaded{[&](RunStarted& started) { mask(started.run.probe_error); },
                        [&](OutputSeen& output) { output.text = m_own.apply(output.text); },
                        [&](AttemptFinished& finished) { mask_attempt(finished.attempt); },
                        [&](TestFinished& finished) {
                          mask(finished.result.reason);
                          mask(finished.result.doubt);
                        },
                        [&](FingerprintsVoided& voided) { mask(voided.doubt); },
                        [&](StageFinished& finished) { mask(finished.reason); },
                        [&](GpusRetired& retired) {
                          std::ranges::for_each(retired.gpus, mask, &RetiredGpu::reason);
                        },
                        [&](Notice& notice) { mask(notice.text); },
                        [&](FailuresAnalysed& analysed) {
                          // These quote the errors of earlier runs, which may have been stored unmasked.
                          for (FailureAnalysis& failure : analysed.failures) {
                            if (failure.target) {
                              mask(failure.target->nearest.error);
                            }
                            if (failure.previous) {
                              mask(failure.previous->error);
                            }
                          }
                        },
                        [&](RunFinished& finished) { mask(finished.reason); }, [](auto& /*other*/) {}},
             event);
  return event;
}

Result<> EventMask::mask_log(const std::string& path) const {
  const std::string text = m_own.empty() ? "" : read_file(path).value_or("");
  const std::string masked = m_own.apply(text);
  if (masked == text) {
    return {};
  }
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC));
  if (!file || !write_all(file.get(), masked)) {
    return fail(ErrorKind::system,
                fmt::format("cannot mask a secret in the log '{}': {}", path, system_error_text()));
  }
  return {};
}

}  // namespace proctor
