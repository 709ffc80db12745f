#include "report/jobs/join.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/analyse.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "record/skipped_stages.hpp"
#include "report/jobs/split_entries.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

// Returns how a job differs from those that it should be joined with, or an empty text.
std::string difference(const RunHeader& job, const RunHeader& others) {
  const auto commit_of = [](const RunHeader& header) {
    return header.commit.empty() ? "no commit" : "commit " + short_commit(header.commit);
  };
  const auto selection_of = [](const RunHeader& header) {
    return header.job.selection.empty() ? "no flags" : join(header.job.selection, " ");
  };
  const auto matrix_of = [](const RunHeader& header) {
    return header.job.matrix ? header.job.matrix->id : "";
  };
  if (job.commit != others.commit) {
    return fmt::format("is of {}, not of {}", commit_of(job), commit_of(others));
  }
  if (job.tested.value_or(TestedContent{}).tree != others.tested.value_or(TestedContent{}).tree) {
    return "tested another merge of that commit";
  }
  if (job.sources != others.sources) {
    return "ran with other uncommitted changes";
  }
  if (matrix_of(job) != matrix_of(others)) {
    return "is not of the same matrix";
  }
  if (job.job.selection != others.job.selection) {
    return fmt::format("has another selection ({}, not {})", selection_of(job), selection_of(others));
  }
  return "";
}

std::string job_name(const RunRecord& job) {
  std::vector<std::string> names;
  for (const StageRecord& stage : job.stages) {
    if (!stage.header.only_needed) {
      names.push_back(stage.header.name);
    }
  }
  return join_some(names, 2);
}

// Each job has applied the rules about a whole run, so only the stages are judged here.
Verdict verdict_of_stages(const RunRecord& run) {
  Verdict verdict = Verdict::passed;
  for (const StageRecord& stage : run.stages) {
    if (stage.verdict == Verdict::failed) {
      return Verdict::failed;
    }
    verdict = stage.header.gates && stage.verdict != Verdict::passed ? Verdict::incomplete : verdict;
  }
  return verdict;
}

// A stage of skips may pass once it is joined, and must not hide another reason for which its job fell short.
bool is_short_beyond_skips(const RunRecord& job) {
  return !job.end.reason.empty() && std::ranges::all_of(job.stages, [](const StageRecord& stage) {
    return stage.verdict == Verdict::passed || !stage.header.gates ||
           stage.reason.starts_with(k_only_skips_reason);
  });
}

void append_new(std::vector<std::string>& known, const std::vector<std::string>& added) {
  for (const std::string& item : added) {
    if (std::ranges::find(known, item) == known.end()) {
      known.push_back(item);
    }
  }
}

class JobJoiner {
 public:
  RunRecord joined(std::vector<JobFile> files) && {
    leave_out_unreadable(files);
    // A shorter name comes first, so that shard 10 follows shard 9.
    std::ranges::stable_sort(files, {}, [](const JobFile& file) {
      const StageHeader& own = file.run->stages.back().header;
      return std::tuple<const std::string&, size_t, const std::string&>(own.group, own.name.size(), own.name);
    });
    leave_out_foreign(files);
    begin(files);
    m_selects_tests = std::ranges::any_of(
        files, [](const JobFile& file) { return file.run->end.reason != k_all_deselected_reason; });
    for (JobFile& file : files) {
      add_job(file.path, *file.run);
    }
    const std::vector<std::string> missing = missing_stages();
    for (const auto& [group, set] : m_shards) {
      judge_skips(group);
      join_split_entries(m_run.stages, set);
    }
    group_errors();
    finish(missing);
    return std::move(m_run);
  }

 private:
  void leave_out_unreadable(std::vector<JobFile>& files) {
    for (const JobFile& file : files) {
      if (!file.run) {
        m_problems.push_back(fmt::format("{} holds no result: {}", file.path, file.run.error().message));
      }
    }
    std::erase_if(files, [](const JobFile& file) { return !file.run; });
  }

  void leave_out_foreign(std::vector<JobFile>& files) {
    const auto peers = [&](const JobFile& one) {
      return std::ranges::count_if(files, [&](const JobFile& other) {
        return difference(other.run->header, one.run->header).empty();
      });
    };
    const RunHeader common = std::ranges::max_element(files, {}, peers)->run->header;
    std::erase_if(files, [&](const JobFile& file) {
      const std::string how = difference(file.run->header, common);
      if (!how.empty()) {
        m_problems.push_back(fmt::format("{} {}, and is left out", file.path, how));
      }
      return !how.empty();
    });
  }

  void begin(const std::vector<JobFile>& files) {
    RunHeader& header = m_run.header = files.front().run->header;
    m_run.target = files.front().run->target;
    header.job.joined.clear();
    header.job.shards.clear();
    header.gpus.clear();
    header.partial_flags.clear();
    for (const JobFile& file : files) {
      const RunHeader& own = file.run->header;
      header.started = std::min(header.started, own.started);
      header.dirty = header.dirty || own.dirty;
      header.gpus_declared = header.gpus_declared || own.gpus_declared;
      append_new(header.gpus, own.gpus);
      append_new(header.partial_flags, own.partial_flags);
      append_new(header.not_here, own.not_here);
      std::erase_if(header.job.labels, [&](const auto& label) {
        return !own.job.labels.contains(label.first) || own.job.labels.at(label.first) != label.second;
      });
    }
    // These two flags only cut the matrix into its jobs.
    if (header.job.matrix && header.job.matrix->full) {
      std::erase(header.partial_flags, "--stage-list");
      std::erase(header.partial_flags, "--test");
    }
  }

  // True for a job that tested nothing, which the other jobs can make up for.
  bool falls_short_only_alone(const RunRecord& job) const {
    return job.end.verdict == Verdict::incomplete && job.end.reason == k_all_deselected_reason &&
           m_selects_tests;
  }

  // A job sees only its own shards, so their skips are judged again with those of the others.
  void judge_skips(const std::string& group) {
    std::vector<StageRecord*> shards;
    for (StageRecord& stage : m_run.stages) {
      if (stage.header.group == group) {
        shards.push_back(&stage);
      }
    }
    const bool only_skips = has_only_skips({shards.begin(), shards.end()});
    for (StageRecord* shard : shards) {
      const bool fell_short =
          shard->verdict == Verdict::incomplete && shard->reason.starts_with(k_only_skips_reason);
      if (only_skips && (fell_short || shard->verdict == Verdict::passed)) {
        shard->verdict = Verdict::incomplete;
        shard->reason = k_only_skips_reason;
      } else if (fell_short) {
        shard->verdict = Verdict::passed;
        shard->reason.clear();
      }
    }
  }

  void add_job(const std::string& path, RunRecord& job) {
    const RunHeader& header = job.header;
    const JoinedJob entry{path, job_name(job), header.token, header.id, job.end.verdict, header.job.url};
    const auto& entries = header.job.joined.empty() ? std::vector{entry} : header.job.joined;
    std::ranges::copy(entries, std::back_inserter(m_run.header.job.joined));
    const Seconds offset = header.started - m_run.header.started;
    m_run.end.duration = std::max(m_run.end.duration, offset + job.end.duration);
    m_failed = m_failed || job.end.verdict == Verdict::failed;
    if (job.end.verdict == Verdict::running) {
      m_problems.push_back(fmt::format("{} was written before its run had ended", path));
    } else if (job.end.verdict != Verdict::passed && !falls_short_only_alone(job) &&
               (verdict_of_stages(job) == Verdict::passed || is_short_beyond_skips(job))) {
      m_problems.push_back(fmt::format("{} says that its run is {}{}{}", path, to_string(job.end.verdict),
                                       job.end.reason.empty() ? "" : ": ", job.end.reason));
    }
    for (const std::string& notice : job.notices) {
      m_run.notices.push_back(fmt::format("{}: {}", entry.name, notice));
    }
    for (RetiredGpu gpu : job.retired_gpus) {
      gpu.place = gpu.place.empty() ? "job " + entry.name : gpu.place;
      m_run.retired_gpus.push_back(std::move(gpu));
    }
    add_shard_sets(path, header.job);
    const auto place_in_run = [&](Attempt& attempt) {
      attempt.started += offset;
      attempt.place = attempt.place.empty() ? "job " + entry.name : attempt.place;
    };
    for (StageRecord& stage : job.stages) {
      for (TestRecord& test : stage.tests) {
        std::ranges::for_each(test.attempts, place_in_run);
        std::ranges::for_each(test.set_aside, place_in_run);
      }
      add_stage(path, std::move(stage));
    }
  }

  // Jobs that divide a stage's tests differently may have left some of them out.
  void add_shard_sets(const std::string& path, const JobInfo& job) {
    for (const ShardSet& set : job.shards) {
      ShardSet& known = m_shards.try_emplace(set.group, set).first->second;
      append_new(known.names, set.names);
      if (known.digest != set.digest) {
        m_problems.push_back(fmt::format(
            "{} divides the tests of {} differently; give every job the same lists and durations file", path,
            set.group));
      }
    }
  }

  // A needed stage runs in each job that needs it, and its worst result counts.
  void add_stage(const std::string& path, StageRecord stage) {
    const std::string name = stage.header.name;
    stage.verdict = stage.verdict == Verdict::running ? Verdict::incomplete : stage.verdict;
    if (!stage.header.only_needed) {
      if (const auto [first, is_new] = m_files_by_stage.emplace(name, path); !is_new) {
        m_problems.push_back(first->second == path
                                 ? path + " is given twice"
                                 : fmt::format("{} is in both {} and {}", name, first->second, path));
      }
    }
    const auto [index, is_new] = m_indices.emplace(name, m_run.stages.size());
    if (is_new) {
      m_run.stages.push_back(std::move(stage));
    } else if (StageRecord& known = m_run.stages[index->second];
               verdict_weight(stage.verdict) > verdict_weight(known.verdict)) {
      known = std::move(stage);
    }
  }

  std::vector<std::string> missing_stages() {
    std::vector<std::string> expected;
    auto& matrix = m_run.header.job.matrix;
    for (auto& [group, set] : m_shards) {
      // A matrix may have been asked for only some of a stage's shards.
      std::erase_if(set.names, [&](const std::string& name) {
        return matrix && std::ranges::find(matrix->stages, name) == matrix->stages.end();
      });
      append_new(expected, set.names);
    }
    if (matrix) {
      expected = std::exchange(matrix->stages, {});
    }
    std::erase_if(expected, [&](const std::string& name) { return m_indices.contains(name); });
    return expected;
  }

  void group_errors() {
    FailuresAnalysed analysed{m_run.target};
    for (size_t stage = 0; stage < m_run.stages.size(); ++stage) {
      for (size_t test = 0; test < m_run.stages[stage].tests.size(); ++test) {
        if (const auto& analysis = m_run.test({stage, test}).analysis) {
          analysed.failures.emplace_back(*analysis).test = {stage, test};
        }
      }
    }
    group_by_error(m_run, analysed);
    m_run.apply(analysed);
  }

  // Each problem leaves a stage without a result, so that a reader of JUnit cannot see a pass either.
  void finish(const std::vector<std::string>& missing) {
    const auto add_unrun = [&](const std::string& name, const char* reason) {
      m_run.stages.push_back({.header = {.name = name, .gpu = k_no_gpu}, .finished = true, .reason = reason});
    };
    for (const std::string& name : missing) {
      add_unrun(name, "no file holds its result");
    }
    if (!missing.empty()) {
      m_problems.insert(m_problems.begin(), "no file holds the result of " + join_some(missing, 4));
    } else if (!m_problems.empty()) {
      add_unrun("jobs", "the files are not the jobs of one complete run");
    }
    std::vector<std::string> problems;
    append_new(problems, m_problems);
    m_run.end.reason = join(problems, "; ");
    m_run.end.verdict = m_failed ? Verdict::failed : verdict_of_stages(m_run);
    std::string identity = m_run.end.reason;
    for (const JoinedJob& job : m_run.header.job.joined) {
      identity += job.token;
    }
    m_run.header.token = sha256(identity).substr(0, m_run.header.token.size());
  }

  RunRecord m_run;
  bool m_failed = false;
  bool m_selects_tests = false;  // in some job, the arguments after -- have left a test
  std::vector<std::string> m_problems;
  std::map<std::string, ShardSet> m_shards;             // by group
  std::map<std::string, size_t> m_indices;              // of the stages, until shards are merged
  std::map<std::string, std::string> m_files_by_stage;  // the job that was asked to run each
};

}  // namespace

RunRecord join_jobs(std::vector<JobFile> files) {
  return JobJoiner().joined(std::move(files));
}

}  // namespace proctor
