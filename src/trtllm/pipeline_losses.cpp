#include "trtllm/pipeline_losses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "trtllm/checkout_paths.hpp"
#include "trtllm/groovy_tokens.hpp"

namespace proctor {
namespace {

struct LostFeature {
  std::string_view file;
  std::string_view sign;  // a text that shows that the file uses the feature
  std::string_view message;
};

constexpr LostFeature k_lost_features[] = {
    {trtllm::k_groovy_stages, "--mpi=pmix",
     "srun's --mpi=pmix for multi-node stages; add it to 'slurm.srun_options'"},
    {trtllm::k_groovy_stages, "environment {",
     "the variables of this block, such as those that keep data sets offline; export those that tests need"},
    {trtllm::k_unittest_wrapper, "agg_unit_mem_df.csv",
     "the numbers of xdist workers, so the cases of a unit entry run one after another; a runner's 'split' "
     "spreads them"},
    {trtllm::k_unittest_wrapper, "triton_kernels",
     "the link to triton_kernels on PYTHONPATH; make sure that no other copy of that package is installed"},
    {trtllm::k_unittest_wrapper,
     "--timeout=", "the time limit for each case of a unit entry; the entry's own limit applies"},
    {trtllm::k_rerun_policy, ":", "the rerun policy, so no failure is retried; set 'retry' in proctor.yml"},
};

// The imported runners pass these options, or Proctor does their work itself.
bool is_covered_option(std::string_view option) {
  static const std::vector<std::string> k_patterns{"--perf",
                                                   "--perf-log-formats",
                                                   "--enable-gpu-clock-lock",
                                                   "--run-ray",
                                                   "--output-dir",
                                                   "--workspace",
                                                   "--test-list",
                                                   "--unittest-markexpr",
                                                   "--test-prefix",
                                                   "--waives-file",
                                                   "--timeout*",
                                                   "--rootdir",
                                                   "--csv",
                                                   "--junit-xml",
                                                   "--periodic-*",
                                                   "--split*",
                                                   "--group",
                                                   "--apply-test-list-correction"};
  return any_wildcard_matches(k_patterns, option);
}

bool is_lost_variable(std::string_view name) {
  const auto allowed = [](char c) { return is_alphanumeric(c) || c == '_'; };
  return !name.empty() && std::ranges::all_of(name, allowed) && name != "junit_logging" &&
         name != "LLM_ROOT" && name != "LLM_BACKEND_ROOT" && name != "CPP_TEST_TIMEOUT_OVERRIDDEN" &&
         name != "PYTHONPATH";
}

}  // namespace

void warn_of_lost_features(const Source& source, Diagnostics& diagnostics) {
  const auto text = lines(source.text);
  for (const LostFeature& feature : k_lost_features) {
    if (feature.file != source.name) {
      continue;
    }
    const auto found = std::ranges::find_if(text, [&](std::string_view line) {
      return contains(line, feature.sign) && !trim(line).starts_with('#') && !trim(line).starts_with("//");
    });
    if (found != text.end()) {
      diagnostics.warning(source.at(static_cast<size_t>(found - text.begin()) + 1),
                          fmt::format("not imported: {}", feature.message));
    }
  }
}

void warn_of_lost_pytest_words(const Source& pipeline, Diagnostics& diagnostics) {
  const auto tokens = groovy_tokens(pipeline.text);
  std::map<std::string, int> options;
  std::set<std::string> variables;
  int variables_line = 0;
  for (const GroovyToken& token : function_tokens(tokens, "getPytestBaseCommandLine")) {
    if (token.kind != GroovyToken::Kind::text && token.kind != GroovyToken::Kind::template_text) {
      continue;
    }
    for (const std::string_view word : split(token.text, ' ')) {
      const std::string_view name = word.substr(0, word.find('='));
      if (name.starts_with("--") && !is_covered_option(name)) {
        options.emplace(name, token.line);
      } else if (name != word && is_lost_variable(name)) {
        variables.emplace(name);
        variables_line = variables_line == 0 ? token.line : variables_line;
      }
    }
  }
  for (const auto& [option, line] : options) {
    diagnostics.warning(
        {pipeline.name, line},
        fmt::format("not imported: pytest's option {}; if tests need it, add it to the runners", option));
  }
  if (!variables.empty()) {
    diagnostics.warning({pipeline.name, variables_line},
                        fmt::format("not imported: the variables {}; export those that tests need",
                                    join({variables.begin(), variables.end()}, ", ")));
  }
}

}  // namespace proctor
