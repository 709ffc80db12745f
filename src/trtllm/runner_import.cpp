#include "trtllm/runner_import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/yaml_text.hpp"
#include "trtllm/checkout_paths.hpp"

namespace proctor {
namespace {

// A property of a stage that changes pytest's command line.
enum class Trait { multi_node, ray, perf, cpu, sanity_check };
using Traits = std::set<Trait>;

// Runners match a stage's name without its shard number, so a keyword's last dash may be missing.
std::vector<std::string> keyword_patterns(std::string_view keyword) {
  return {fmt::format("*{}*", keyword), fmt::format("*{}", keyword.substr(0, keyword.size() - 1))};
}

std::map<Trait, std::vector<std::string>> trait_patterns() {
  return {{Trait::multi_node, {fmt::format("*{}*", k_node_count_suffix)}},
          {Trait::ray, keyword_patterns(k_ray_keyword)},
          {Trait::perf, keyword_patterns(k_perf_keyword)},
          {Trait::cpu, {fmt::format("{}-*", k_no_gpu)}},
          {Trait::sanity_check, {fmt::format("*{}*", k_sanity_check_keyword), "*-Sanity-Test*"}}};
}

// The launcher splits its arguments at spaces and expands their wildcards. So they travel in a variable, and
// the launcher gets only a command that neither step changes. `$0` is the launcher's path.
std::vector<std::string> launcher_words(const std::string& launcher, std::string_view interpreter) {
  return {
      "bash", "-c",
      fmt::format(R"(PYTEST_WORDS=$(printf '%q ' exec "$@") exec {}"$0" bash -c 'eval$IFS"$PYTEST_WORDS"')",
                  interpreter),
      launcher};
}

std::string yaml_words(std::vector<std::string> words) {
  for (std::string& word : words) {
    word = word == "-m" || word == "not cpu_only" ? word : yaml_scalar(word);
  }
  return "[" + join(words, ", ") + "]";
}

class RunnerWriter {
 public:
  explicit RunnerWriter(const CheckoutLayout& layout) : m_layout(layout) {}

  std::string text() const { return m_text; }

  // The pipeline starts each such entry in a pytest process of its own.
  void add_unit(const std::vector<std::string>& stages, const Traits& traits) {
    auto command = pytest(traits);
    if (traits.contains(Trait::cpu)) {
      command.insert(command.end(), {"-m", "cpu_only"});
    } else if (!traits.contains(Trait::sanity_check)) {
      command.insert(command.end(), {"-m", "not cpu_only"});
    }
    add(fmt::format("{}*", k_unittest_prefix), stages, trtllm::k_unittest_dir,
        "PYTHONPATH: " + yaml_scalar(absolute(trtllm::k_unittest_modules)), command);
    m_text += "    isolate: entry\n";
  }

  // QA lists hold generated perf cases too, and they run under any stage's name or none.
  void add_integration(const std::vector<std::string>& stages, const Traits& traits) {
    if (Traits with_perf = traits; with_perf.insert(Trait::perf).second) {
      add_listed(trtllm::k_perf_cases, stages, with_perf);
    }
    add_listed("*", stages, traits);
  }

 private:
  void add_listed(const std::string& match, const std::vector<std::string>& stages, const Traits& traits) {
    auto command = pytest(traits);
    command.insert(command.end(), {"--test-list={list}", "--output-dir={output}", "--workspace={scratch}"});
    if (traits.contains(Trait::perf)) {
      command.insert(command.end(), {"--perf", "--perf-log-formats=csv", "--perf-log-formats=yaml"});
      if (m_layout.has_clock_lock) {
        command.emplace_back(trtllm::k_clock_lock_option);
      }
    }
    add(match, stages, trtllm::k_integration_dir,
        fmt::format("CPP_TEST_TIMEOUT_OVERRIDDEN: {:.0f}", k_default_timeout.count()), command);
  }

  std::string absolute(const std::string& path) const {
    const std::string joined = "{root}/" + m_layout.path + path;
    return joined.ends_with('/') ? joined.substr(0, joined.size() - 1) : joined;
  }

  std::vector<std::string> pytest(const Traits& traits) const {
    std::vector<std::string> words;
    if (traits.contains(Trait::multi_node) && m_layout.has_launcher) {
      words = launcher_words(absolute(trtllm::k_launcher), "bash ");  // the file need not be executable
    } else if (traits.contains(Trait::multi_node)) {
      words = launcher_words(std::string(split(trtllm::k_launcher, '/').back()), "");
    }
    words.insert(words.end(), {"python3", "-m", "pytest"});
    if (traits.contains(Trait::ray)) {
      words.emplace_back("--run-ray");
    }
    return words;
  }

  void add(const std::string& match, const std::vector<std::string>& stages, const std::string& dir,
           const std::string& variable, const std::vector<std::string>& command) {
    m_text += fmt::format("  - match: {}\n{}    kind: pytest\n    dir: {}\n", yaml_scalar(match),
                          stages.empty() ? "" : "    stages: " + yaml_words(stages) + "\n",
                          yaml_scalar(m_layout.path + dir));
    m_text += fmt::format("    env: {{LLM_ROOT: {}, LLM_BACKEND_ROOT: {}, {}}}\n    command: {}\n",
                          yaml_scalar(absolute("")), yaml_scalar(absolute(trtllm::k_backend_dir)), variable,
                          yaml_words(command));
  }

  const CheckoutLayout& m_layout;
  std::string m_text = "runners:\n";
};

// Returns the stages that the patterns alone would start wrongly, by their traits.
std::map<Traits, std::vector<std::string>> stages_to_name(const std::vector<StageDefinition>& stages) {
  const auto patterns = trait_patterns();
  std::map<Traits, std::vector<std::string>> groups;
  for (const StageDefinition& stage : stages) {
    Traits by_name;
    for (const auto& [trait, of_trait] : patterns) {
      if (any_wildcard_matches(of_trait, stage.name)) {
        by_name.insert(trait);
      }
    }
    Traits traits = by_name;
    traits.erase(Trait::multi_node);
    if (stage.nodes > 1) {
      traits.insert(Trait::multi_node);
    }
    if (traits.size() > 1 || traits != by_name) {
      groups[traits].push_back(stage.name);
    }
  }
  return groups;
}

}  // namespace

std::string format_imported_runners(const CheckoutLayout& layout,
                                    const std::vector<StageDefinition>& stages) {
  RunnerWriter writer(layout);
  for (const auto& [traits, names] : stages_to_name(stages)) {
    writer.add_unit(names, traits);
    writer.add_integration(names, traits);
  }
  const auto patterns = trait_patterns();
  for (const Trait trait : {Trait::multi_node, Trait::ray, Trait::cpu, Trait::sanity_check}) {
    writer.add_unit(patterns.at(trait), {trait});
  }
  writer.add_unit({}, {});
  for (const Trait trait : {Trait::multi_node, Trait::ray, Trait::perf}) {
    writer.add_integration(patterns.at(trait), {trait});
  }
  writer.add_integration({}, {});
  return writer.text();
}

}  // namespace proctor
