#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "app/project.hpp"
#include "base/files.hpp"
#include "git/git.hpp"

namespace proctor::testing {

// A project in a temporary folder, with an empty waives.txt. Its stage CPU-Unit runs the list `unit`, which
// has the entries a.py and b.py.
class ProjectFolder {
 public:
  ProjectFolder() {
    std::string root = (std::filesystem::temp_directory_path() / "proctor-project-XXXXXX").string();
    if (::mkdtemp(root.data()) == nullptr) {
      throw std::runtime_error(system_error_text());
    }
    root = std::filesystem::canonical(root).string();
    project = {root, root + "/.proctor"};
    write("proctor.yml", "waives: waives.txt\n");
    write("waives.txt", "");
    write("stages/stages.yml", "stages:\n  - {name: CPU-Unit, list: unit}\n");
    write("test_lists/unit.txt", "a.py\nb.py\n");
  }
  ProjectFolder(const ProjectFolder&) = delete;
  ProjectFolder& operator=(const ProjectFolder&) = delete;
  ~ProjectFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(project.root, ignored);
  }

  void write(const std::string& name, const std::string& text) const {
    if (const auto written = write_file_atomically(project.path(name), text); !written) {
      throw std::runtime_error(written.error().message);
    }
  }
  std::string read(const std::string& name) const { return read_file(project.path(name)).value(); }

  // Commits every file at noon on `day`, which is written as YYYY-MM-DD.
  void commit(const std::string& day) const {
    git({"init", "--quiet"});
    git({"add", "--all"});
    git({"-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false",
         "commit", "--quiet", "--message=Change", "--date=" + day + "T12:00:00Z"});
  }

  Project project;

 private:
  void git(std::vector<std::string> words) const {
    run_git({std::move(words), project.root}, Seconds(60)).value();
  }
};

}  // namespace proctor::testing
