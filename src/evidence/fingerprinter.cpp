#include "evidence/fingerprinter.hpp"

#include <algorithm>
#include <set>

#include "base/shell_words.hpp"
#include "evidence/plan_terms.hpp"
#include "evidence/stage_inputs.hpp"

namespace proctor {
namespace {

// The stages that this one needs, directly or not.
std::vector<const StageDefinition*> needed_stages(const Catalog& catalog, const StageDefinition& stage) {
  std::vector<size_t> found{static_cast<size_t>(&stage - catalog.definitions.data())};
  std::set<size_t> seen;
  std::vector<const StageDefinition*> stages;
  for (size_t next = 0; next < found.size(); ++next) {
    for (const size_t need : catalog.needs[found[next]]) {
      if (const size_t definition = catalog.stages[need].definition; seen.insert(definition).second) {
        found.push_back(definition);
        stages.push_back(&catalog.definitions[definition]);
      }
    }
  }
  return stages;
}

std::string subject_of(const StageDefinition& stage, const PlannedTest& test) {
  return term_value({stage.name, test.id, std::to_string(test.shard.index)});
}

}  // namespace

const std::vector<Gpu>& Fingerprinter::devices(const StageDefinition& stage) {
  std::vector<Gpu>& kinds = m_devices[&stage];
  if (kinds.empty()) {
    kinds = device_kinds(stage, m_inventory);
  }
  return kinds;
}

const std::vector<std::vector<PlannedTest>>& Fingerprinter::listed(const StageDefinition& stage) {
  auto& shards = m_listed[&stage];
  if (shards.empty()) {
    shards = tests_by_shard(catalog(), stage);
  }
  return shards;
}

Result<Terms> Fingerprinter::stage_terms(const StageDefinition& stage, const Runner& runner) {
  return m_inputs.environment(stage, runner).map([&](Terms terms) {
    terms.merge(definition_terms(catalog().config, stage, runner, m_inventory));
    return terms;
  });
}

// The input files of these steps are among the stage's own already.
Result<Terms> Fingerprinter::terms_of_needs(const StageDefinition& stage) {
  Terms terms;
  for (const StageDefinition* need : needed_stages(catalog(), stage)) {
    if (!need->is_step() || (need->outputs && need->outputs->empty())) {
      continue;
    }
    const std::string command = quote_words(need->step);
    const Runner& runner = catalog().runner_for(command, *need);
    const auto definition = stage_terms(*need, runner);
    const auto programs = m_inputs.programs(*need, runner, command);
    if (!definition || !programs) {
      return fail(definition ? programs.error() : definition.error());
    }
    terms[k_step_term + need->name] = digest_of(*definition) + digest_of(programs->terms);
  }
  return terms;
}

Result<std::shared_ptr<const SharedTerms>> Fingerprinter::shared_terms(const StageDefinition& stage,
                                                                       const Runner& runner, ProbeTime time) {
  const std::pair key(StageAndRunner(&stage, &runner), time);
  if (const auto known = m_shared.find(key); known != m_shared.end()) {
    return known->second;
  }
  const auto probed = m_inputs.probe(stage, time);
  if (!probed) {
    return fail(ErrorKind::not_found, "its probe has not answered yet");
  }
  const auto gather = [&]() -> Result<std::shared_ptr<const SharedTerms>> {
    auto terms = stage_terms(stage, runner);
    auto of_needs = terms_of_needs(stage);
    if (!terms || !of_needs || !*probed) {
      return fail(!terms ? terms.error() : !of_needs ? of_needs.error() : probed->error());
    }
    terms->merge(*of_needs);
    if (!(*probed)->empty()) {
      terms->emplace("the probe's output", **probed);
    }
    return std::make_shared<const SharedTerms>(std::move(*terms));
  };
  return m_shared.emplace(key, gather()).first->second;
}

const std::string& Fingerprinter::neighbours(const StageDefinition& stage, const Runner& runner, Form form) {
  std::string& digest = m_neighbours[{{&stage, &runner}, form}];
  if (!digest.empty()) {
    return digest;
  }
  if (selects_from_suite(runner.kind)) {
    digest = suite_division(listed(stage), runner);
  } else {
    const Plan of_lists{.catalog = m_plan.catalog};
    digest = imported_files(process_neighbours(form == Form::planned ? m_plan : of_lists, stage, runner));
  }
  return digest;
}

// An entry that is alone in its stage holds all the waivers of its tests already.
void Fingerprinter::add_ties(Terms& terms, const StageDefinition& stage, const PlannedTest& test) {
  const auto& shards = listed(stage);
  if (shards.size() == 1 && shards.front().size() == 1 && test.holder.empty()) {
    return;
  }
  const CtestTies& ties = m_inputs.ties(*test.runner);
  const CtestTies::Reach reach = ties.reach_of(test.id);
  if (reach == CtestTies::Reach::none) {
    return;
  }
  std::string& digest = m_tied[{{&stage, test.runner}, reach}];
  if (digest.empty()) {
    digest = tied_entries(catalog(), stage, shards, *test.runner, devices(stage), ties, reach);
  }
  terms["the entry or waiver of a CTest test that it may rely on"] = digest;
}

Terms Fingerprinter::own_terms(const StageDefinition& stage, const std::string& shard,
                               const PlannedTest& test, Form form) {
  Terms terms = test_terms(catalog(), stage, shard, test, devices(stage));
  if (form == Form::planned && test.runner->kind.has_node_ids && !m_plan.pytest_arguments.empty()) {
    terms["the arguments after --"] = term_value(m_plan.pytest_arguments);
  }
  if (form == Form::planned && std::ranges::count(m_plan.partial_flags, "--ignore-waivers") > 0) {
    terms["--ignore-waivers"] = "given";
  }
  if (is_observed(stage)) {
    terms[k_observe_term] = "set";
  } else if (stage.nodes == 1 && test.may_share_process()) {
    terms[k_neighbours_term] = neighbours(stage, *test.runner, form);
  }
  if (test.is_split_by_suite() && test.is_suite()) {
    terms["the stage's other CTest entries"] = neighbours(stage, *test.runner, Form::listed);
  }
  if (selects_from_suite(test.runner->kind)) {
    add_ties(terms, stage, test);
  }
  return terms;
}

Result<Fingerprinter::Taken> Fingerprinter::take(const StageDefinition& stage, const std::string& shard,
                                                 const PlannedTest& test, Form form, ProbeTime time) {
  auto files = m_inputs.files(stage, test);
  if (!files) {
    return fail(files.error());
  }
  auto shared = shared_terms(stage, *test.runner, time);
  if (!shared) {
    return fail(shared.error());
  }
  return m_inputs.programs(stage, *test.runner, test.id).map([&](ProgramTerms programs) {
    Terms own = own_terms(stage, shard, test, form);
    own.insert(programs.terms.begin(), programs.terms.end());
    return Taken{{test.id, std::move(*shared), std::move(own), std::move(*files)}, std::move(programs)};
  });
}

void Fingerprinter::add_entry_fingerprints(Taken& taken, const StageDefinition& stage,
                                           const PlannedTest& test, ProbeTime time) {
  const auto& shards = listed(stage);
  const auto [places, is_new] = m_places.try_emplace(&stage);
  for (size_t shard = 0; is_new && shard < shards.size(); ++shard) {
    for (size_t index = 0; index < shards[shard].size(); ++index) {
      places->second.emplace(shards[shard][index].id, TestRef{shard, index});
    }
  }
  const auto [first, last] = places->second.equal_range(test.holder.empty() ? test.id : test.holder);
  for (auto place = first; place != last; ++place) {
    const PlannedTest& entry = shards[place->second.stage][place->second.test];
    // The shards of a split entry run different cases, so a failure in one says nothing about another.
    if (test.holder.empty() && entry.shard.index != test.shard.index) {
      continue;
    }
    const auto whole =
        take(stage, stage.stage_name(static_cast<int>(place->second.stage)), entry, Form::listed, time);
    if (whole && whole->fingerprint.digest != taken.fingerprint.digest) {
      taken.related.push_back(whole->fingerprint.digest);
      taken.of_entry.emplace_back(&entry, whole->fingerprint);
    }
  }
}

std::string Fingerprinter::without_observation(const StageDefinition& stage, const PlannedTest& test,
                                               const Fingerprint& observed, Form form) {
  Terms own = observed.own;
  own.erase(k_observe_term);
  if (stage.nodes == 1 && test.may_share_process()) {
    own[k_neighbours_term] = neighbours(stage, *test.runner, form);
  }
  return Fingerprint(test.id, observed.shared, std::move(own), observed.files).digest;
}

Result<Fingerprinter::Taken> Fingerprinter::take(TestRef ref, ProbeTime time) {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  auto taken = take(*stage.definition, stage.name, test, Form::planned, time);
  if (taken && (!m_plan.full() || !test.holder.empty())) {
    add_entry_fingerprints(*taken, *stage.definition, test, time);
  }
  if (taken && is_observed(*stage.definition)) {
    std::set<std::string> unobserved{
        without_observation(*stage.definition, test, taken->fingerprint, Form::planned)};
    if (!m_plan.full() && taken->of_entry.empty()) {
      unobserved.insert(without_observation(*stage.definition, test, taken->fingerprint, Form::listed));
    }
    for (const auto& [entry, fingerprint] : taken->of_entry) {
      unobserved.insert(without_observation(*stage.definition, *entry, fingerprint, Form::listed));
    }
    taken->related.insert(taken->related.end(), unobserved.begin(), unobserved.end());
  }
  return taken;
}

bool Fingerprinter::is_waived(TestRef ref) {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  const auto is_skipped_on = [&](const Gpu& gpu) {
    return !gpu.name.empty() && is_skip(test.waiver_on(gpu));
  };
  return test.always_skipped() || std::ranges::all_of(devices(*stage.definition), is_skipped_on);
}

void Fingerprinter::forget_builds() {
  m_inputs.forget_builds();
  m_shared.clear();
  m_tied.clear();
}

std::string Fingerprinter::subject(TestRef ref) const {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  return subject_of(*stage.definition, stage.tests[ref.test]);
}

std::string Fingerprinter::test_name(TestRef ref) const {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  return term_value({stage.definition->name, test.holder.empty() ? test.id : test.holder});
}

bool Fingerprinter::is_observed(const StageDefinition& stage) {
  const auto [known, is_new] = m_observed.try_emplace(&stage);
  if (is_new) {
    known->second = observes(catalog(), stage);
  }
  return known->second;
}

std::optional<std::string> Fingerprinter::obstacle_to_observing(const StageDefinition& stage,
                                                                const PlannedTest& test) {
  if (!selects_from_suite(test.runner->kind) ||
      m_inputs.ties(*test.runner).reach_of(test.id) == CtestTies::Reach::none) {
    return std::nullopt;
  }
  // An entry that is alone in its stage runs all the tests that it relies on.
  const auto& shards = listed(stage);
  if (shards.size() == 1 && shards.front().size() == 1 && test.holder.empty()) {
    return std::nullopt;
  }
  return "it may rely on another CTest test, through a fixture or DEPENDS";
}

// The outputs of these steps stand for them, unless a step without `outputs` may have used them.
const std::set<std::string>& Fingerprinter::replaced_steps(const StageDefinition& stage) {
  const auto [known, is_new] = m_replaced_steps.try_emplace(&stage);
  if (is_new) {
    for (const StageDefinition* need : definitions_within_reach(catalog(), stage)) {
      known->second.insert(k_step_term + need->name);
    }
    for (const StageDefinition* step : steps_without_outputs(catalog(), stage)) {
      for (const StageDefinition* need : definitions_within_reach(catalog(), *step)) {
        known->second.erase(k_step_term + need->name);
      }
    }
  }
  return known->second;
}

bool Fingerprinter::is_in_key(const StageDefinition& stage, const std::string& term) {
  // A build folder outside the project has an absolute path, and may lie where nothing is observed.
  const bool is_observed_build = term.starts_with(k_build_term) &&
                                 !term.starts_with(std::string(k_build_term) + "/") &&
                                 !term.starts_with(std::string(k_build_term) + "..");
  return term != k_observe_term && term != k_neighbours_term && !is_observed_build &&
         !replaced_steps(stage).contains(term);
}

const std::string& Fingerprinter::shared_key(const StageDefinition& stage, const Fingerprint& whole) {
  std::string& digest = m_shared_keys[whole.shared->digest];
  if (!digest.empty()) {
    return digest;
  }
  Terms terms = whole.shared->terms;
  std::erase_if(terms, [&](const auto& term) { return !is_in_key(stage, term.first); });
  for (const StageDefinition* step : steps_without_outputs(catalog(), stage)) {
    const InputSelector selector(catalog(), *step);
    std::string& passed_on = terms["the inputs of " + step->name];
    for (size_t index = 0; index < whole.files.size(); ++index) {
      if (const InputFile& file = whole.files[index]; selector.includes(file.path)) {
        passed_on.append(file.path).append(1, '\0').append(file.digest.begin(), file.digest.end());
      }
    }
  }
  return digest = digest_of(terms);
}

ObservationKey Fingerprinter::key(const StageDefinition& stage, const PlannedTest& test,
                                  const Fingerprint& whole) {
  std::vector<std::string> words{"key", test.id, shared_key(stage, whole)};
  for (const auto& [name, value] : whole.own) {
    if (is_in_key(stage, name)) {
      words.insert(words.end(), {name, value});
    }
  }
  return {subject_of(stage, test), fingerprint_digest(words)};
}

std::vector<ObservationKey> Fingerprinter::keys(TestRef ref, const Taken& taken) {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  std::vector<ObservationKey> found{key(*stage.definition, stage.tests[ref.test], taken.fingerprint)};
  for (const auto& [entry, fingerprint] : taken.of_entry) {
    if (ObservationKey of_entry = key(*stage.definition, *entry, fingerprint);
        of_entry.digest != found.front().digest) {
      found.push_back(std::move(of_entry));
    }
  }
  return found;
}

}  // namespace proctor
