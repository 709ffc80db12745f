#include "inputs/checkout_inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/frameworks/frameworks.hpp"
#include "base/text.hpp"
#include "evidence/plan_terms.hpp"
#include "executor/common/request_builder.hpp"
#include "git/git.hpp"
#include "inputs/cmake_files.hpp"
#include "inputs/pytest_sources.hpp"
#include "inputs/test_variables.hpp"
#include "store/output_folder.hpp"

namespace proctor {
namespace {

CheckoutOptions with_own_paths(CheckoutOptions options, const Catalog& catalog) {
  options.own_paths.push_back(
      (std::filesystem::path(options.root) / catalog.config.operator_settings.cluster.journals).string());
  // CTest writes its log there whenever it lists the tests.
  for (const Runner& runner : catalog.config.project.runners) {
    if (selects_from_suite(runner.kind)) {
      options.own_paths.push_back(
          (std::filesystem::path(options.root) / runner.dir / "Testing/Temporary").string());
    }
  }
  options.outputs = all_outputs(catalog);
  return options;
}

Result<std::unique_ptr<Checkout>> read_checkout(const CheckoutOptions& options) {
  auto checkout = Checkout::read(options);
  if (!checkout && !is_inside_checkout(options.root)) {
    return fail(ErrorKind::not_found, "the project is not in a git checkout");
  }
  return checkout;
}

// Leaves out the scheme, the user and a token, and what the forge takes as optional.
std::string repository_name(std::string_view address) {
  if (const size_t scheme = address.find("://"); scheme != std::string_view::npos) {
    address.remove_prefix(scheme + std::string_view("://").size());
  }
  if (const size_t user = address.substr(0, address.find('/')).rfind('@'); user != std::string_view::npos) {
    address.remove_prefix(user + 1);
  }
  for (const std::string_view ending : {"/", ".git", "/"}) {
    address.remove_suffix(address.ends_with(ending) ? ending.size() : 0);
  }
  std::string name(address);
  std::ranges::replace(name, ':', '/');
  return name;
}

}  // namespace

CheckoutInputs::CheckoutInputs(CheckoutOptions options, const Catalog& catalog, const ExecutorType& executor)
    : m_options(with_own_paths(std::move(options), catalog)),
      m_catalog(catalog),
      m_executor(executor),
      m_checkout(read_checkout(m_options)),
      m_programs(make_test_programs(m_options, m_checkout ? (*m_checkout)->snapshot() : nullptr)),
      m_outputs(m_options) {
  if (m_checkout) {
    m_stages.emplace(catalog, (*m_checkout)->snapshot());
  }
}

Result<InputFiles> CheckoutInputs::files(const StageDefinition& stage, const PlannedTest& test) {
  if (!m_checkout) {
    return fail(m_checkout.error());
  }
  return m_stages->files(stage).and_then([&](const InputFiles& files) {
    return check_pytest_sources(*(*m_checkout)->snapshot(), m_options.root, m_catalog, stage, test).map([&] {
      return files;
    });
  });
}

Result<Terms> CheckoutInputs::environment(const StageDefinition& stage, const Runner& runner) {
  const auto settings = m_executor.reuse_terms(m_catalog.config, stage);
  if (!m_checkout) {
    return fail(m_checkout.error());
  }
  if (!settings) {
    const bool is_on_any_gpu = stage.gpu == k_any_gpu || stage.takes_all_gpus();
    return fail(
        ErrorKind::not_found,
        fmt::format("on {}, {}", m_executor.info().title,
                    is_on_any_gpu ? "a stage on any GPU may get another model each time"
                                  : "an image without a tag, or tagged latest, may be another each time"));
  }
  Terms terms{{"the executor, or its image or wrapper", term_value(*settings)}};
  for (auto& [name, value] : input_variables(m_stages->selector(stage).variables(), m_options.root,
                                             m_catalog.config, stage, runner)) {
    terms.emplace("the variable " + name, std::move(value));
  }
  return terms;
}

const CheckoutInputs::Launch& CheckoutInputs::launch(const StageDefinition& stage, const Runner& runner) {
  const auto [known, is_new] = m_launches.try_emplace({&stage, &runner});
  if (is_new) {
    known->second = {base_command(m_options.root, stage, runner), outputs_within_reach(m_catalog, stage)};
  }
  return known->second;
}

Result<ProgramTerms> CheckoutInputs::programs(const StageDefinition& stage, const Runner& runner,
                                              const std::string& test) {
  const Launch& common = launch(stage, runner);
  Command command = common.command;
  std::ranges::copy(framework_of(runner.kind).entry_words(test).value_or(std::vector<std::string>{}),
                    std::back_inserter(command.words));
  const auto named = m_programs->of(command, common.outputs);
  const auto built =
      selects_from_suite(runner.kind) ? m_programs->of_build(command.dir, common.outputs) : Programs{};
  if (!named || !built) {
    return fail(named ? built.error() : named.error());
  }
  ProgramTerms programs{.stamp = named->stamp + built->stamp};
  for (const auto& [path, digest] : named->digests) {
    if (!m_checkout || (*m_checkout)->snapshot()->find(path) == nullptr ||
        !m_stages->selector(stage).includes(path)) {
      programs.terms.emplace("the program " + path, digest);
    }
  }
  for (const auto& [path, digest] : built->digests) {
    programs.terms.emplace(k_build_term + path, digest);
  }
  return programs;
}

// The server predicts fingerprints in a checkout that has no build, so there only the sources count.
const CtestTies& CheckoutInputs::ties(const Runner& runner) {
  const auto [known, is_new] = m_ties.try_emplace(runner.dir);
  if (is_new && m_checkout) {
    read_source_ties(*(*m_checkout)->snapshot(), m_options.root, known->second);
    if (!m_options.untrusted) {
      read_build_ties((std::filesystem::path(m_options.root) / runner.dir).string(), known->second);
    }
  }
  return known->second;
}

void CheckoutInputs::forget_builds() {
  m_programs->forget_builds();
  m_ties.clear();
}

std::optional<Result<std::string>> CheckoutInputs::probe(const StageDefinition& stage, ProbeTime time) {
  if (!m_checkout || m_stages->selector(stage).probes().empty()) {
    return Result<std::string>("");
  }
  std::unique_ptr<Probes>& probes = m_probes[time];
  if (!probes) {
    probes = make_probes(m_options, m_catalog.config, m_executor);
  }
  const ProbeCommands& commands = m_stages->selector(stage).probes();
  if (time == ProbeTime::last) {
    return probes->last(stage, commands);
  }
  return probes->now(stage, commands);
}

std::optional<Result<std::string>> CheckoutInputs::probe_again(const StageDefinition& stage,
                                                               const StageDefinition* before) {
  if (!m_checkout) {
    return Result<std::string>("");
  }
  std::unique_ptr<Probes>& probes = m_later_probes[before];
  if (!probes) {
    probes = make_probes(m_options, m_catalog.config, m_executor);
  }
  return probes->now(stage, m_stages->selector(stage).probes());
}

ObservedCheckout CheckoutInputs::checkout_to_observe() {
  return m_checkout ? (*m_checkout)->place() : ObservedCheckout{};
}

std::unique_ptr<CheckoutView> CheckoutInputs::view(const std::vector<ExpectedOutputs>& expected) {
  if (!m_views) {
    m_views.emplace(m_options, *m_checkout.value());
  }
  std::vector<FutureOutputs> future;
  for (const auto& [step, run, fingerprint] : expected) {
    FutureOutputs& made = future.emplace_back(FutureOutputs{step->outputs.value()});
    if (!run) {
      continue;
    }
    if (auto manifest = m_outputs.usable_manifest({*run, fingerprint}, made.outputs)) {
      made.manifest = std::move(*manifest);
    }
  }
  return m_views->view(std::move(future));
}

bool CheckoutInputs::look_for_changes(bool thoroughly) {
  if (m_checkout && thoroughly) {
    (*m_checkout)->verify();
  }
  return !m_checkout || thoroughly || (*m_checkout)->refresh();
}

std::optional<std::string> CheckoutInputs::change(const StageDefinition& stage) {
  if (!m_checkout) {
    return std::nullopt;
  }
  const auto& path = m_stages->first_change(stage, (*m_checkout)->changes());
  return path ? std::optional((*m_checkout)->describe(*path)) : std::nullopt;
}

Result<> CheckoutInputs::keep_outputs(const StageDefinition& step, RunId run,
                                      const std::string& fingerprint) {
  const std::chrono::days lifetime(reuse_days(m_catalog));
  if (lifetime.count() == 0) {
    return {};
  }
  return check_outputs_are_own(m_catalog, step).and_then([&] {
    const std::uintmax_t wanted = space_to_leave_free(m_options.state);
    make_room_for_outputs(m_options.state, run, wanted);
    return m_outputs.keep({run, fingerprint}, step.outputs.value()).and_then([&] {
      make_room_for_outputs(m_options.state, run, wanted);
      return set_output_expiry(step_output_folder(m_options.state, run, fingerprint), wall_now() + lifetime);
    });
  });
}

Result<> CheckoutInputs::check_outputs(const StageDefinition& step, RunId run,
                                       const std::string& fingerprint) {
  return check_outputs_are_own(m_catalog, step).and_then([&] {
    return m_outputs.check({run, fingerprint}, step.outputs.value());
  });
}

Result<> CheckoutInputs::put_back_outputs(const StageDefinition& step, RunId run,
                                          const std::string& fingerprint) {
  return m_outputs.put_back({run, fingerprint}, step.outputs.value());
}

void CheckoutInputs::restart_watch() {
  if (m_checkout) {
    (*m_checkout)->restart_watch();
  }
}

void CheckoutInputs::note_added_in_copies(const std::vector<std::string>& paths) {
  if (m_checkout) {
    (*m_checkout)->note_added_in_copies(paths);
  }
}

bool CheckoutInputs::has_changed_sources() const {
  return m_checkout && std::ranges::any_of((*m_checkout)->changes(), [&](const std::string& path) {
           return (*m_checkout)->snapshot()->find(path) != nullptr;
         });
}

std::string CheckoutInputs::project() const {
  const std::string& root = m_options.root;
  // A store inside the project goes with it when it is moved or copied. The server names its projects.
  if (m_options.state.starts_with(root + "/") || m_options.untrusted) {
    return "";
  }
  const auto ask = [&](std::vector<std::string> words) {
    constexpr Seconds k_patience{60};
    return std::string(trim(run_git({std::move(words), root}, k_patience).value_or("")));
  };
  std::string repository = ask({"config", "--get", "remote.origin.url"});
  if (!contains(repository, ":")) {
    const std::string folder = repository.empty() ? ask({"rev-parse", "--git-common-dir"}) : repository;
    std::error_code error;
    repository = std::filesystem::weakly_canonical(std::filesystem::path(root) / folder, error);
  }
  return term_value({repository_name(repository), checkout_prefix(root), m_catalog.config.project.name});
}

}  // namespace proctor
