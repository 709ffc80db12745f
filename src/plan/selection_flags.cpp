#include "plan/selection_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

std::vector<std::string> given(std::initializer_list<std::pair<const char*, bool>> flags) {
  std::vector<std::string> names;
  for (const auto& [name, is_given] : flags) {
    if (is_given) {
      names.emplace_back(name);
    }
  }
  return names;
}

std::vector<std::string> overridden_by_stage_list(const SelectionFlags& flags) {
  return given({{"--gpu-type", !flags.gpu_type.empty()},
                {"--test-backend", !flags.test_backend.empty()},
                {"--post-merge", flags.post_merge},
                {"--skip-test", flags.skip_test},
                {"--add-multi-gpu-test", flags.add_multi_gpu},
                {"--only-multi-gpu-test", flags.only_multi_gpu},
                {"--disable-multi-gpu-test", flags.disable_multi_gpu}});
}

// Some of pytest's options control the whole session, which under Proctor is spread over several processes.
void check_pytest_arguments(const std::vector<std::string>& words, Diagnostics& diagnostics) {
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::find(names, name) != names.end();
    };
    if (is_one_of({"--pdb", "--trace"})) {
      diagnostics.error({},
                        name + " needs a terminal, which a test does not have; use 'proctor run --debug'");
    } else if (is_one_of({"--collect-only", "--co", "--setup-plan", "--setup-only", "--fixtures"})) {
      diagnostics.error({}, name + " runs no test; use 'proctor plan -v' or 'proctor check --collect'");
    } else if (is_one_of({"--junitxml", "--junit-xml"})) {
      diagnostics.error(
          {}, "each pytest process would overwrite the file of " + name + "; use --junit before the --");
    } else if (is_one_of({"-x", "--exitfirst", "--maxfail", "--lf", "--last-failed", "--sw", "--stepwise"})) {
      diagnostics.warning({}, name + " has no effect, because Proctor runs every selected test");
    }
  }
}

}  // namespace

bool SelectionFlags::names_stages() const {
  return !stage_list.empty() || !extra_stage.empty() || !overridden_by_stage_list(*this).empty();
}

std::vector<std::string> SelectionFlags::partial_flags() const {
  return given({{"--stage-list", !stage_list.empty()},
                {"--gpu-type", !gpu_type.empty()},
                {"--test-backend", !test_backend.empty()},
                {"--skip-test", skip_test},
                {"--only-multi-gpu-test", only_multi_gpu},
                {"--disable-multi-gpu-test", disable_multi_gpu},
                {"--exclude-stage", !exclude_stage.empty()},
                {"--test", !tests.empty()},
                {"--exclude-test", !excluded_tests.empty()},
                {"-- ARGS", !pytest_arguments.empty()},
                {"--here", here},
                {"--any-gpu", any_gpu},
                {"--ignore-waivers", ignore_waivers},
                {"--debug", debug}});
}

std::vector<std::string> list_items(const std::vector<std::string>& values) {
  std::vector<std::string> items;
  for (const std::string& value : values) {
    const std::string plain = replace_all(value, "\\", "");
    for (const std::string_view item : split(plain, ',')) {
      if (!trim(item).empty()) {
        items.emplace_back(trim(item));
      }
    }
  }
  return items;
}

std::string widened_pattern(const std::string& pattern) {
  return (pattern.starts_with('*') ? "" : "*") + pattern + (pattern.ends_with('*') ? "" : "*");
}

void check_flags(const SelectionFlags& flags, Diagnostics& diagnostics) {
  const auto check_values = [&](const char* name, const std::vector<std::string>& values, bool has_items) {
    if (std::ranges::any_of(values, [&](const std::string& value) {
          return has_items ? list_items({value}).empty() : trim(value).empty();
        })) {
      diagnostics.error(
          {}, fmt::format("{} has an empty value; give a name or a pattern, or leave it out", name));
    }
  };
  check_values("--stage-list", flags.stage_list, true);
  check_values("--extra-stage", flags.extra_stage, true);
  check_values("--exclude-stage", flags.exclude_stage, true);
  check_values("--gpu-type", flags.gpu_type, true);
  check_values("--test-backend", flags.test_backend, true);
  check_values("--test", flags.tests, false);
  check_values("--exclude-test", flags.excluded_tests, false);
  check_pytest_arguments(flags.pytest_arguments, diagnostics);
  const auto adding =
      given({{"--add-multi-gpu-test", flags.add_multi_gpu}, {"--only-multi-gpu-test", flags.only_multi_gpu}});
  for (const std::string& name : flags.disable_multi_gpu ? adding : std::vector<std::string>{}) {
    diagnostics.error({}, fmt::format("{} contradicts --disable-multi-gpu-test; keep one of them", name));
  }
  if (!flags.stage_list.empty()) {
    for (const std::string& name : overridden_by_stage_list(flags)) {
      diagnostics.warning({}, fmt::format("{} has no effect, because --stage-list names the stages", name));
    }
  } else if (flags.only_multi_gpu) {
    for (const std::string& name :
         given({{"--skip-test", flags.skip_test}, {"--add-multi-gpu-test", flags.add_multi_gpu}})) {
      diagnostics.warning({},
                          fmt::format("{} has no effect, because --only-multi-gpu-test overrides it", name));
    }
  }
}

}  // namespace proctor
