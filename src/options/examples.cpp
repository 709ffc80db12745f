#include "options/examples.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace proctor {
namespace {

constexpr Example k_overview[] = {
    {"init", "Start a project from a CTest or pytest suite"},
    {"run --here", "Run the stages that this machine can serve"},
    {"why tests/test_moe.py", "See where a file's tests run"},
    {"help waive add", "Read about one command"},
};

// An example belongs to each command or group whose name it starts with.
constexpr Example k_examples[] = {
    {"plan --base origin/main", "Show what this branch would run"},
    {"plan --gpu-type DGX_B200 --post-merge -v", "List the tests of one GPU type"},
    {"plan --format github-matrix", "Print a job for each stage, for GitHub Actions"},
    {"run --here", "Run the stages that this machine can serve"},
    {"run --test tests/test_moe.py::test_routing --repeat 20",
     "Look for a flake in a test and all its parameters"},
    {"run --test '*nvfp4*' --any-gpu --ignore-waivers", "Try waived tests of other hardware on these GPUs"},
    {"run --exclude-stage '*-Perf*' --exclude-test tests/test_slow.py", "Leave out some stages and a file"},
    {"run --stage-list H100-PyTorch -- -k fast", "Pass options on to pytest"},
    {"list --context l0_h100", "Print one list"},
    {"list tests/test_moe.py", "Print the entries of one file"},
    {R"(list --match '{"gpu": "H100", "system_gpu_count": 1}')", "Print the entries that one H100 would get"},
    {"stages '*PyTorch*' --gpu-type '*H100*'", "List the PyTorch stages on H100s"},
    {"stages --here", "List the stages that this machine can serve"},
    {"facts --json", "Print the facts that 'list --match' takes"},
    {"runs -n 5", "List the last five runs"},
    {"show last --html report.html", "Write the last run as a web page"},
    {"show shard-1.json shard-2.json --junit all.xml", "Join the jobs of a matrix into one verdict"},
    {"history tests/test_moe.py::test_routing", "Show the results of each of a test's parameters"},
    {"history '*bandwidth*' -n 50", "Follow the metrics of some tests"},
    {"flaky", "Rank the flaky tests, with commands that waive them"},
    {"flaky tests/test_moe.py", "Show only those of one file"},
    {"bisect tests/test_moe.py::test_routing --good v1.2", "Find the commit since v1.2 that broke a test"},
    {"bisect tests/test_moe.py --good HEAD~20 --stage-list H100-Unit --executor slurm",
     "Search on a cluster"},
    {"durations update", "Balance the shards by the stored runs"},
    {"prune --keep 200 --keep-logs 20", "Keep 200 runs, and the logs of the last 20"},
    {"why 'tests/test_moe.py::test_routing[fp8]'",
     "See the stages and waivers of a test, and how to run it here"},
    {"why 'moe fp8'", "Find tests by words in their names"},
    {"affected csrc/moe.cu", "List the tests that read a file"},
    {"affected csrc/attention data/new.json", "Ask about a folder, and a file that is yet to be added"},
    {"check --strict", "Fail for any mistake in the lists, stages and waivers"},
    {"check --collect", "Also ask the test frameworks whether each entry exists"},
    {"waive add tests/test_moe.py::test_routing --on B200 --reason 'bug 7301'",
     "Skip a test on one GPU model"},
    {"waive add --from-run last --reason 'bug 7302'", "Waive a run's failures"},
    {"waive add --from-run nightly.xml --on H100 --error 'out of memory' --reason 'bug 7302'",
     "Waive one group of a run's failures"},
    {"waive edit --bug 7301 --expires 30d", "Let a bug's waivers expire 30 days from now"},
    {"waive remove --expired --dry-run", "See which waivers are past their date"},
    {"waive remove tests/test_moe.py::test_routing --on H100", "Lift a waiver on one GPU type"},
    {"waive list --bug 7301", "List a bug's waivers"},
    {"waive diff --base origin/main", "Show what this branch waives and unwaives"},
    {"waive merge base.txt ours.txt theirs.txt",
     "Merge two versions of the waive file, as git's merge driver"},
    {"waive verify --bug 7301 --repeat 10", "Check whether a bug's tests pass again"},
    {"waive audit --max-age 90", "Fail for waivers that have expired or are over 90 days old"},
    {"init --pytest tests", "Start from a pytest suite"},
    {"init --ctest build --gpu any", "Start from a CMake build folder, with one GPU for each test"},
    {"import ../TensorRT-LLM", "Write a project into that checkout"},
    {"import ../TensorRT-LLM --check", "Fail if the pipeline and the imported files differ"},
    {"serve --config server.yml --check", "Try the settings, then exit"},
    {"serve --config server.yml", "Answer /bot commands"},
    {"serve --config server.yml --backup monday", "Back up the server's state"},
    {"manual | man -l -", "Read the manual page"},
    {"completion bash > ~/.local/share/bash-completion/completions/proctor", "Install completion for bash"},
    {"help run", "Show the flags and examples of one command"},
};

}  // namespace

std::vector<Example> examples_of(std::string_view command) {
  if (command.empty()) {
    return {std::begin(k_overview), std::end(k_overview)};
  }
  std::vector<Example> examples;
  std::ranges::copy_if(k_examples, std::back_inserter(examples), [&](const Example& example) {
    return example.arguments == command || example.arguments.starts_with(std::string(command) + " ");
  });
  return examples;
}

std::string examples_text(std::string_view command) {
  std::string text = "Examples:";
  for (const auto& [arguments, purpose] : examples_of(command)) {
    text += fmt::format("\n  # {}\n  proctor {}", purpose, arguments);
  }
  return text;
}

}  // namespace proctor
