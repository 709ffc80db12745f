#include "server/web/queue_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/html/sections.hpp"
#include "server/state/run_digest.hpp"
#include "server/web/run_table.hpp"

namespace proctor {

extern const std::string_view k_queue_html;
extern const std::string_view k_run_tables_html;
extern const std::string_view k_clusters_html;

namespace {

constexpr size_t k_most_queue_rows = 300;
constexpr size_t k_most_cluster_rows = 100;
constexpr size_t k_most_retiring_runs = 50;
constexpr std::chrono::days k_retirement_memory{7};

struct ShownCluster {
  std::string name;
  std::string about;
  Json tests = Json::array();
  size_t running = 0;
};

std::vector<ShownCluster> shown_clusters(const ServerConfig& config) {
  std::vector<ShownCluster> clusters;
  for (const ClusterSpec& spec : config.operator_settings.clusters) {
    const std::string kind(to_string(spec.kind));
    clusters.push_back(
        {spec.name, spec.gpu_types.empty() ? kind : kind + ", for " + join(spec.gpu_types, ", ")});
  }
  if (clusters.empty()) {
    const ExecutorInfo info = config.executor->info();
    clusters.push_back({info.remote ? info.title : "This machine"});
  }
  return clusters;
}

// Among several clusters, a place starts with its cluster's name. A run that began before a change of the
// server's file may name none of them.
ShownCluster& cluster_of_place(std::vector<ShownCluster>& clusters, const std::string& place) {
  const auto found = std::ranges::find(clusters, place.substr(0, place.find(' ')), &ShownCluster::name);
  return found != clusters.end() ? *found : clusters.front();
}

std::string held_gpus_text(const RunningTest& test) {
  std::vector<std::string> indices;
  indices.reserve(test.gpus.size());
  for (const int index : test.gpus) {
    indices.push_back(std::to_string(index));
  }
  if (indices.empty()) {
    return test.gpu_count > 0 ? counted(static_cast<size_t>(test.gpu_count), "GPU") : "no GPU";
  }
  return (indices.size() > 1 ? "GPUs " : "GPU ") + join(indices, ", ");
}

// What the running runs are doing, and what they have yet to do.
class ClusterWork {
 public:
  explicit ClusterWork(const PageContext& context)
      : m_context(context), m_clusters(shown_clusters(context.bot.config)) {}

  void add(RunId run, const RunDigest& digest) {
    for (const RunningTest& test : digest.running) {
      if (ShownCluster& cluster = cluster_of_place(m_clusters, test.place);
          ++cluster.running <= k_most_cluster_rows) {
        cluster.tests.push_back({{"test", test.test},
                                 {"stage", test.stage},
                                 {"place", test.place},
                                 {"gpus", held_gpus_text(test)},
                                 {"run", run},
                                 {"href", m_context.run_path(run)},
                                 {"elapsed", elapsed_view(m_context.bot.clock.wall_time() - test.started)}});
      }
    }
    for (const StageDigest& stage : digest.stages) {
      if (stage.tests > stage.finished + stage.running) {
        m_backlog[stage.gpu][run] += stage.tests - stage.finished - stage.running;
      }
    }
    if (!digest.probe_error.empty()) {
      m_probe_errors.insert(digest.probe_error);
    }
  }

  Json view() const {
    Json clusters = Json::array();
    for (const ShownCluster& cluster : m_clusters) {
      clusters.push_back({{"name", cluster.name},
                          {"about", cluster.about},
                          {"tests", cluster.tests},
                          {"running", cluster.running > 0 ? counted(cluster.running, "test") : ""},
                          {"more", cluster.running > cluster.tests.size()
                                       ? with_commas(cluster.running - cluster.tests.size())
                                       : ""}});
    }
    Json backlog = Json::array();
    for (const auto& [gpu, by_run] : m_backlog) {
      Json runs = Json::array();
      size_t count = 0;
      for (const auto& [run, tests] : by_run) {
        runs.push_back({{"run", run}, {"href", m_context.run_path(run)}, {"tests", with_commas(tests)}});
        count += tests;
      }
      backlog.push_back(
          {{"gpu", gpu.empty() ? "No GPU" : gpu}, {"count", with_commas(count)}, {"runs", std::move(runs)}});
    }
    return {{"clusters", std::move(clusters)},
            {"has_backlog", !backlog.empty()},
            {"backlog", std::move(backlog)},
            {"probe_errors", m_probe_errors}};
  }

 private:
  const PageContext& m_context;
  std::vector<ShownCluster> m_clusters;
  std::map<std::string, std::map<RunId, size_t>> m_backlog;  // by GPU type
  std::set<std::string> m_probe_errors;
};

// Each GPU is shown once, with the latest run that has retired it. A job's number is part of a place, so only
// a UUID tells that two runs mean the same GPU of a cluster.
Json retired_gpus_view(const PageContext& context) {
  BotStore& store = context.bot.store;
  Json rows = Json::array();
  std::map<std::string, size_t> positions;
  const auto ids = store.boards().runs_with_retired_gpus(context.bot.clock.wall_time() - k_retirement_memory,
                                                         k_most_retiring_runs);
  for (const BotRun& run : runs_with_ids(store, ids)) {
    const RunDigest digest = store.boards().digest(run.id).value_or(RunDigest{});
    for (const DigestedGpu& gpu : digest.retired_gpus) {
      const auto [position, is_new] = positions.try_emplace(
          gpu.uuid.empty() ? fmt::format("{} {}", gpu.place, gpu.index) : gpu.uuid, rows.size());
      if (is_new) {
        rows.push_back({{"gpu", fmt::format("GPU {}", gpu.index)},
                        {"name", gpu.name},
                        {"uuid", gpu.uuid},
                        {"place", gpu.place.empty() ? "this machine" : gpu.place},
                        {"reason", gpu.reason},
                        {"run", run.id},
                        {"href", context.run_path(run.id)},
                        {"is_now", run.state == RunState::running},
                        {"time", page_time(run.started.value_or(run.requested))},
                        {"times", 0}});
      }
      rows[position->second]["times"] = rows[position->second]["times"].get<int>() + 1;
    }
  }
  return rows;
}

Json queue_table(const PageContext& context, const char* heading, std::vector<BotRun> runs,
                 const char* when_empty, const QueueOutlook& outlook) {
  const size_t count = runs.size();
  runs.resize(std::min(count, k_most_queue_rows));
  Json table = run_table(context, heading, runs, when_empty, outlook);
  table["count"] = with_commas(count);
  if (count > runs.size()) {
    table["more"] = {{"label", "All of them"}, {"href", context.root + "/runs?verdict=" + lower(heading)}};
  }
  return table;
}

}  // namespace

WebResponse queue_page(const PageContext& context, const PageRequest& /*request*/) {
  std::vector<BotRun> running;
  std::vector<BotRun> waiting;
  ClusterWork work(context);
  auto open = context.bot.queue().in_order();
  const QueueOutlook outlook = queue_outlook(context.bot, open);
  for (BotRun& run : open) {
    if (const auto digest = context.bot.store.boards().digest(run.id)) {
      work.add(run.id, *digest);
    }
    (run.state == RunState::running ? running : waiting).push_back(std::move(run));
  }
  Json view = work.view();
  view["slots"] = counted(static_cast<size_t>(context.bot.config.limits.runs), "run");
  view["retired"] = retired_gpus_view(context);
  view["retired_count"] = view["retired"].empty() ? "" : with_commas(view["retired"].size());
  view["days"] = k_retirement_memory.count();
  view["tables"] =
      Json::array({queue_table(context, "Running", std::move(running), "Nothing is running.", outlook),
                   queue_table(context, "Waiting", std::move(waiting), "No run is waiting.", outlook)});
  static const std::string k_body = fmt::format("{}{}{}", k_queue_html, k_run_tables_html, k_clusters_html);
  return html_page(render_page({.title = "Queue",
                                .navigation = context.navigation(nullptr),
                                .body = k_body,
                                .view = std::move(view),
                                .live = true}));
}

}  // namespace proctor
