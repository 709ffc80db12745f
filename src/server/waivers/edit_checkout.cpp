#include "server/waivers/edit_checkout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/waive_file.hpp"
#include "base/text.hpp"
#include "server/checkout/preparation.hpp"
#include "server/checkout/workspace.hpp"
#include "waivers/edit.hpp"

namespace proctor {

EditCheckout::EditCheckout(Mirror mirror, std::string folder, Project project)
    : m_mirror(std::move(mirror)), m_folder(std::move(folder)), m_project(std::move(project)) {}

EditCheckout::~EditCheckout() {
  (void)remove_workspace(m_folder);  // if this fails, the server's next start removes it
}

Result<std::unique_ptr<EditCheckout>> EditCheckout::make(const ServerConfig& config,
                                                         const Repository& repository, Mirror mirror,
                                                         const std::string& branch) {
  const std::string folder = planning_folder(config);
  return make_workspace(folder).and_then([&] {
    auto checkout = std::make_unique<EditCheckout>(
        std::move(mirror), folder, Project{checkout_in(folder), config.store_folder(repository.name), true});
    return checkout->check_out(branch).map([&] { return std::move(checkout); });
  });
}

Result<> EditCheckout::check_out(const std::string& branch) {
  const auto tip = m_mirror.fetch_branch(branch);
  if (!tip) {
    return fail(tip.error());
  }
  m_tip = *tip;
  (void)m_mirror.fetch_linked({m_tip, branch});  // what is needed of that is found missing below
  const auto switched = m_mirror.clone_into(m_project.root, {m_tip, branch}, true).and_then([&] {
    return m_mirror.top().switch_to(m_project.root, m_tip);
  });
  if (!switched) {
    return fail(switched.error());
  }
  Diagnostics diagnostics;
  const Config config = load_config(m_project, diagnostics);
  const auto linked = m_mirror.add_linked_at(m_project.root, m_tip, catalog_paths(config));
  if (!linked) {
    return fail(linked.error());
  }
  m_catalog = load_catalog(m_project, config, diagnostics);
  m_waive_file = tracked_waive_file(m_project, config);
  if (diagnostics.has_errors()) {
    return fail(ErrorKind::invalid_input, "the branch's own files have errors:\n" + diagnostics.text());
  }
  // Git would obey such a file when the server makes its commit.
  if (contains("/" + lower(m_waive_file) + "/", "/.git/")) {
    return fail(ErrorKind::invalid_input,
                fmt::format("the waive file is {}, which belongs to git; move it", m_waive_file));
  }
  if (std::ranges::any_of(
          *linked, [&](const std::string& path) { return (m_waive_file + "/").starts_with(path + "/"); })) {
    return fail(ErrorKind::invalid_input,
                fmt::format("{} is in a submodule or in LFS, where the bot cannot edit it", m_waive_file));
  }
  return {};
}

Result<std::string> EditCheckout::head_of(const std::string& branch) const {
  return m_mirror.top().remote_commit(branch).and_then([&](const std::string& head) {
    return (head.empty() ? Result<>{} : m_mirror.top().fetch_commit(head, "refs/heads/" + branch)).map([&] {
      return head;
    });
  });
}

bool EditCheckout::adds_one_commit(const std::string& head) const {
  return m_mirror.commits_between(m_tip, head).value_or(2) <= 1;
}

Waivers EditCheckout::waivers_at(const std::string& commit) const {
  const auto file = m_mirror.top()
                        .git({"cat-file", "blob", commit + ":" + m_waive_file})
                        .and_then([](const std::string& bytes) { return TextFile::parse(bytes); });
  return file ? waivers_in(*file, m_waive_file) : Waivers{};
}

std::vector<Waiver> EditCheckout::waivers_added_by(const std::string& head) const {
  const std::string fork_point = m_mirror.fork_point(head, m_tip);
  const Waivers before = fork_point.empty() ? m_catalog.waivers : waivers_at(fork_point);
  std::vector<Waiver> added = waivers_at(head).all();
  std::erase_if(added, [&](const Waiver& waiver) {
    return !waiver.marker || std::ranges::count(before.naming(waiver.test), waiver.line, &Waiver::line) > 0;
  });
  return added;
}

bool EditCheckout::has_same_effect(const std::string& head, const std::string& commit) const {
  const std::string merged = m_mirror.top().merge(m_tip, head).value_or(MergeResult{}).commit;
  return !merged.empty() &&
         m_mirror.top().git_in(m_project.root, {"diff-tree", "--quiet", merged, commit}).has_value();
}

Result<std::string> EditCheckout::commit(const std::string& message, WallTime time) const {
  return m_mirror.top().commit_file(m_project.root, m_waive_file, message, time);
}

}  // namespace proctor
