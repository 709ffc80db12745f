#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "server/checkout/mirror.hpp"

namespace proctor {

// A temporary checkout of a branch's tip, in which the waive file is edited. None of its code runs.
class EditCheckout {
 public:
  // The error's kind is `invalid_input` if another try cannot help.
  static Result<std::unique_ptr<EditCheckout>> make(const ServerConfig& config, const Repository& repository,
                                                    Mirror mirror, const std::string& branch);
  EditCheckout(Mirror mirror, std::string folder, Project project);
  EditCheckout(const EditCheckout&) = delete;
  EditCheckout& operator=(const EditCheckout&) = delete;
  ~EditCheckout();

  const Project& project() const { return m_project; }
  // The project's files before any edit.
  const Catalog& catalog() const { return m_catalog; }

  // Fetches the branch, and returns its commit. That is empty if there is no such branch.
  Result<std::string> head_of(const std::string& branch) const;
  // True if the branch has the commit's parent, which a force push can have dropped.
  bool adds_one_commit(const std::string& head) const;
  // Returns the waivers that the commit has gained since it left the branch.
  std::vector<Waiver> waivers_added_by(const std::string& head) const;
  // True if merging `head` into the tip gives just what `commit` has.
  bool has_same_effect(const std::string& head, const std::string& commit) const;

  // Commits the waive file on top of the tip. The same arguments give the same commit.
  Result<std::string> commit(const std::string& message, WallTime time) const;
  Result<> push(const std::string& commit, const std::string& branch, const std::string& replaced) const {
    return m_mirror.top().push(m_project.root, commit, branch, replaced);
  }

 private:
  Result<> check_out(const std::string& branch);
  Waivers waivers_at(const std::string& commit) const;

  Mirror m_mirror;
  std::string m_folder;
  Project m_project;
  std::string m_tip;
  Catalog m_catalog;
  std::string m_waive_file;  // as git tracks it
};

}  // namespace proctor
