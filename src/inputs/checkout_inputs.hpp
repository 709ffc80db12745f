#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evidence/stage_inputs.hpp"
#include "evidence/test_inputs.hpp"
#include "inputs/checkout.hpp"
#include "inputs/disk_view.hpp"
#include "inputs/kept_outputs.hpp"
#include "inputs/probes.hpp"
#include "inputs/test_programs.hpp"

namespace proctor {

// The inputs of tests in a real checkout. It takes its snapshot when it is created.
class CheckoutInputs final : public TestInputs {
 public:
  // The catalog gives the steps' outputs and the folder of journals, so `options` need not.
  CheckoutInputs(CheckoutOptions options, const Catalog& catalog, const ExecutorType& executor);

  Result<InputFiles> files(const StageDefinition& stage, const PlannedTest& test) override;
  Result<Terms> environment(const StageDefinition& stage, const Runner& runner) override;
  Result<ProgramTerms> programs(const StageDefinition& stage, const Runner& runner,
                                const std::string& test) override;
  const CtestTies& ties(const Runner& runner) override;
  void forget_builds() override;
  std::optional<Result<std::string>> probe(const StageDefinition& stage, ProbeTime time) override;
  std::optional<Result<std::string>> probe_again(const StageDefinition& stage,
                                                 const StageDefinition* before) override;
  ObservedCheckout checkout_to_observe() override;
  std::unique_ptr<CheckoutView> view(const std::vector<ExpectedOutputs>& expected) override;
  bool look_for_changes(bool thoroughly) override;
  std::optional<std::string> change(const StageDefinition& stage) override;
  Result<> keep_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;
  Result<> check_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;
  Result<> put_back_outputs(const StageDefinition& step, RunId run, const std::string& fingerprint) override;

  // Tells the projects apart that share a store. Clones and work trees of one repository are one project.
  std::string project() const;
  // Set if there is a checkout, but git could not list it.
  std::optional<Error> git_error() const {
    return m_checkout || m_checkout.error().kind == ErrorKind::not_found ? std::nullopt
                                                                         : std::optional(m_checkout.error());
  }
  // From now on no test has a fingerprint, for this reason.
  void distrust(Error doubt) {
    m_views.reset();
    m_checkout = fail(std::move(doubt));
  }
  // For when Proctor itself has given the checkout to another owner.
  void restart_watch();
  // As in Checkout.
  void note_added_in_copies(const std::vector<std::string>& paths);
  // True if a file of the snapshot has changed or gone since, whether or not it is an input.
  bool has_changed_sources() const;

 private:
  // What the tests of one stage and runner have in common.
  struct Launch {
    Command command;
    std::vector<std::string> outputs;
  };
  const Launch& launch(const StageDefinition& stage, const Runner& runner);

  CheckoutOptions m_options;
  const Catalog& m_catalog;
  const ExecutorType& m_executor;
  Result<std::unique_ptr<Checkout>> m_checkout;
  std::optional<StageInputs> m_stages;  // set if there is a checkout
  std::unique_ptr<TestPrograms> m_programs;
  KeptOutputs m_outputs;
  std::optional<DiskViews> m_views;  // set when the first is asked for
  // Each keeps its answers, and one from before a stage's needs must not be taken for one from after them.
  std::map<ProbeTime, std::unique_ptr<Probes>> m_probes;
  std::map<const StageDefinition*, std::unique_ptr<Probes>> m_later_probes;  // by the step that waits
  std::map<std::string, CtestTies> m_ties;                                   // by build folder
  std::map<std::pair<const StageDefinition*, const Runner*>, Launch> m_launches;
};

}  // namespace proctor
