#pragma once

// A run as a job of another CI system: what tells it from other jobs, and what is needed to join it with
// them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/ids.hpp"
#include "record/outcome.hpp"

namespace proctor {

// The shards of one stage.
struct ShardSet {
  std::string group;
  std::vector<std::string> names;   // those that a complete result holds
  std::string digest;               // of which tests each shard has
  std::vector<std::string> spread;  // the split entries of which every shard runs a share
};

struct MatrixInfo {
  std::string id;                   // a digest of all the jobs' arguments
  std::vector<std::string> stages;  // those that have a job
  bool full = false;                // whether the jobs add up to a full run
};

struct JoinedJob {
  std::string file;
  std::string name;  // the stages that it was asked to run
  std::string token;
  RunId run = 0;
  Verdict verdict = Verdict::not_run;
  std::string url;
};

struct JobInfo {
  std::string url;  // of the page that shows this run
  std::map<std::string, std::string> labels;
  // The flags that decide which tests of a stage run, and how. Jobs can be joined only if these are equal.
  std::vector<std::string> selection;
  std::vector<ShardSet> shards;
  std::optional<MatrixInfo> matrix;
  std::vector<JoinedJob> joined;  // empty unless the record was joined from the files of jobs
};

// Users' stores and the JSON of runs hold these keys, so a key may be added but never renamed.

void fields(const auto& visit, ShardSet& shards) {
  visit("group", shards.group);
  visit("names", shards.names);
  visit("digest", shards.digest);
  visit("spread", shards.spread);
}

void fields(const auto& visit, MatrixInfo& matrix) {
  visit("id", matrix.id);
  visit("stages", matrix.stages);
  visit("full", matrix.full);
}

void fields(const auto& visit, JoinedJob& job) {
  visit("file", job.file);
  visit("name", job.name);
  visit("uid", job.token);
  visit("run", job.run);
  visit("verdict", job.verdict);
  visit("job_url", job.url);
}

void fields(const auto& visit, JobInfo& job) {
  visit("job_url", job.url);
  visit("labels", job.labels);
  visit("selection", job.selection);
  visit("shards", job.shards);
  visit("matrix", job.matrix);
}

}  // namespace proctor
