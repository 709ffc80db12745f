#include "executor/remote/remote.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "agent/agent_binary.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/cluster/journal_spool.hpp"
#include "executor/common/executor_type.hpp"
#include "executor/remote/link.hpp"
#include "git/git.hpp"
#include "git/work_tree.hpp"
#include "record/run_folders.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

std::string normal_path(const fs::path& path) {
  std::string text = path.lexically_normal().string();
  text.resize(std::max<size_t>(text.find_last_not_of('/') + 1, 1));
  return text;
}

// A project that git does not track is no part of a checkout around it, such as a home folder.
std::string workspace_of(const std::string& root) {
  const std::string prefix = stamp_of(root + "/.git") ? "" : checkout_prefix(root);
  if (prefix.empty() || !(root + "/").ends_with("/" + prefix) ||
      tracked_files_in(root, {"."}).value_or(std::vector<std::string>{}).empty()) {
    return root;
  }
  return root.substr(0, root.size() - prefix.size());
}

class MirrorTransport final : public Transport {
 public:
  explicit MirrorTransport(std::shared_ptr<JobMirror> mirror) : m_mirror(std::move(mirror)) {}

  Result<> send(const AgentRequest& request) override { return m_mirror->add_order(request); }
  std::vector<AgentReply> receive(Read /*read*/) override { return m_mirror->take_replies(); }
  std::optional<std::string> failure() const override { return m_mirror->failure(); }

  // The link has brought whatever the log holds, but it sends no empty file.
  std::string fetch_log(const std::string& path) override {
    std::string kept = m_mirror->folders().logs + "/" + entry_name(path);
    (void)append_to_file(kept, "");
    return kept;
  }

 private:
  std::shared_ptr<JobMirror> m_mirror;
};

}  // namespace

RemoteRun remote_run(const Config& config, const std::string& root, const std::string& state,
                     const std::string& folder) {
  const auto from_root = [&](const std::string& path) { return normal_path(fs::path(root) / path); };
  const OperatorSettings& settings = config.operator_settings;
  RemoteRun run{normal_path(root), from_root(state), from_root(folder)};
  run.excluded = {run.state, run.folder, from_root(settings.cluster.journals)};
  for (const auto& [architecture, path] : settings.agents) {
    run.agents.emplace(architecture, from_root(path));
  }
  return run;
}

RemoteRun remote_run(const RunContext& context, const std::string& folder) {
  RemoteRun run = remote_run(context.plan.catalog->config, context.root, context.header.store, folder);
  run.plan = &context.plan;
  return run;
}

class Remote::Spool final : public JobSpool {
 public:
  explicit Spool(std::shared_ptr<Remote> remote) : m_remote(std::move(remote)) {}

  const std::string& folder() const override { return m_remote->m_placeholders.folder; }
  const std::string& program() const override { return m_remote->m_placeholders.program; }
  std::optional<std::string> copied_root() const override {
    return m_remote->m_placeholders.workspace + m_remote->m_run.root.substr(m_remote->m_workspace.size());
  }

  // Coverage data is gathered where this machine's own tests leave theirs, so that any host can sum it up.
  void start(const RunHeader& run) override {
    const auto& sandbox = m_remote->m_run.plan->catalog->config.operator_settings.sandbox;
    m_owns_exchange = !sandbox;
    m_exchange = sandbox ? sandbox->exchange : exchange_folder_in(run.store, run.id);
  }

  Result<std::unique_ptr<Transport>> create(const std::string& job, const std::string& log_folder) override {
    return std::make_unique<MirrorTransport>(add_mirror(job, log_folder));
  }

  std::optional<Reopened> reopen(const std::string& job, const std::string& log_folder) override {
    if (!stamp_of(folder_of(job))) {
      return std::nullopt;
    }
    const auto mirror = add_mirror(job, log_folder);
    if (Link* link = m_remote->login_link(); link != nullptr && !mirror->is_complete()) {
      link->resume_job(mirror);
    }
    return Reopened{std::make_unique<MirrorTransport>(mirror), mirror->orders_from(0)};
  }

  std::string output_tail(const std::string& job) const override {
    const auto mirror = m_remote->mirror_of(job);
    return mirror ? mirror->output() : "";
  }

  std::vector<std::string> check_copies() override { return m_remote->check_copies(); }

  void remove() override {
    m_remote->release();
    if (std::error_code ignored; m_owns_exchange) {
      fs::remove_all(m_exchange, ignored);
    }
  }

 private:
  std::shared_ptr<JobMirror> add_mirror(const std::string& job, const std::string& log_folder) {
    auto mirror = std::make_shared<JobMirror>(job, JobMirror::Folders{folder(), log_folder, m_exchange});
    const std::scoped_lock lock(m_remote->m_mutex);
    return m_remote->m_mirrors[job] = std::move(mirror);
  }

  std::shared_ptr<Remote> m_remote;
  std::string m_exchange = folder() + "/.exchange";
  bool m_owns_exchange = false;
};

Result<std::shared_ptr<Remote>> Remote::open(RemoteRun run) {
  return check_agent_binary().and_then([&] { return make_run_folder(run.folder); }).map([&] {
    return std::make_shared<Remote>(std::move(run));
  });
}

// The run's folder has a name of its own, so no other text holds these paths by chance.
Remote::Remote(RemoteRun run)
    : m_run(std::move(run)),
      m_workspace(workspace_of(m_run.root)),
      m_placeholders{m_run.folder, m_run.folder + "/workspace", m_run.folder + "/proctor-agent"} {}

Remote::~Remote() {
  for (const auto& [job, link] : m_job_links) {
    link->stop();
  }
}

std::unique_ptr<JobSpool> Remote::spool() {
  return std::make_unique<Spool>(shared_from_this());
}

std::shared_ptr<JobMirror> Remote::mirror_of(const std::string& job) const {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_mirrors.find(job);
  return found == m_mirrors.end() ? nullptr : found->second;
}

Link* Remote::login_link() const {
  const std::scoped_lock lock(m_mutex);
  return m_login_link.get();
}

Command Remote::on_host(Command command, const RemotePaths& paths) const {
  const auto replace = [&](std::string& text) {
    text = replace_paths(text, m_placeholders, paths);
    if (is_within(text, m_workspace) && !is_within(text, paths.workspace) && !is_within(text, paths.folder)) {
      text.replace(0, m_workspace.size(), paths.workspace);
    }
  };
  std::ranges::for_each(command.words, replace);
  for (auto& [name, value] : command.env) {
    replace(value);
  }
  replace(command.dir);
  return command;
}

JobRequest Remote::on_host(JobRequest request, const RemotePaths& paths, std::optional<Seconds> lease) const {
  request.folder = replace_paths(request.folder, m_placeholders, paths);
  for (std::string& word : request.command) {
    word = replace_paths(word, m_placeholders, paths);
  }
  if (lease) {
    request.command = with_lease(std::move(request.command), *lease);
  }
  return request;
}

LinkSettings Remote::link_settings(RemoteShell shell) {
  const auto note_added = [this](const std::string& path) {
    const std::scoped_lock lock(m_added_mutex);
    m_added.insert(path);
  };
  return {m_run, m_workspace, m_placeholders, note_added, std::move(shell)};
}

// A job's own host has a local disk, and so has reported every change ahead of its last result.
std::vector<std::string> Remote::check_copies() {
  if (Link* link = login_link(); link != nullptr && stamp_of(m_run.folder + k_login_host_file)) {
    link->sweep();
  }
  std::error_code ignored;  // no result is kept from a checkout that has gone
  const fs::path workspace = fs::canonical(m_workspace, ignored);
  std::vector<std::string> paths;
  const std::scoped_lock lock(m_added_mutex);
  paths.reserve(m_added.size());
  for (const std::string& path : m_added) {
    paths.push_back(workspace / path);
  }
  return paths;
}

void Remote::use_login_host(RemoteShell shell, std::string base) {
  const std::scoped_lock lock(m_mutex);
  base = base.starts_with("~/") ? base.substr(2) : base;
  LinkSettings settings = link_settings(std::move(shell));
  settings.base = base.starts_with('/') ? base : "./" + base;
  m_login_link = std::make_unique<Link>(std::move(settings));
}

Result<RemotePaths> Remote::prepare(const std::string& job) {
  return login_link()->prepare(mirror_of(job));
}

Result<> Remote::catch_up() {
  return login_link()->catch_up();
}

void Remote::release() {
  if (Link* link = login_link()) {
    if (stamp_of(m_run.folder + k_login_host_file)) {
      link->release();
    }
    link->stop();
  }
  std::error_code ignored;  // what is left costs only disk space
  fs::remove_all(m_run.folder, ignored);
}

void Remote::connect(const std::string& job, RemoteShell shell, RemotePaths paths, Seconds lease) {
  const auto mirror = mirror_of(job);
  const std::scoped_lock lock(m_mutex);
  std::erase_if(m_job_links, [](const auto& link) { return link.second->has_stopped(); });
  if (mirror && m_connected_jobs.insert(job).second) {
    LinkSettings settings = link_settings(std::move(shell));
    settings.paths = std::move(paths);
    settings.lease = lease;
    m_job_links[job] = std::make_unique<Link>(std::move(settings));
    m_job_links[job]->start_job(mirror);
  }
}

void Remote::disconnect(const std::string& job) {
  const std::scoped_lock lock(m_mutex);
  if (const auto link = m_job_links.find(job); link != m_job_links.end()) {
    link->second->stop();
  }
}

}  // namespace proctor
