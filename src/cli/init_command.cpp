#include "app/init_project.hpp"
#include "cli/scaffold_output.hpp"

namespace proctor {
namespace {

class InitCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    std::vector options{
        text_option("DIR", "[DIR]", "The project's root (default: this folder)", m_root),
        text_option("--ctest", "BUILD", "List the tests of this CMake build folder", m_request.ctest),
        text_option("--pytest", "DIR", "List the tests that pytest collects in this folder",
                    m_request.pytest),
        text_option("--gpu", "TYPE", "What the tests run on: a GPU type, 'any' or 'none'", m_request.gpu)};
    m_output.add_options(options);
    return {"init", "Start a project, from a CTest or pytest suite if there is one", options};
  }

  bool needs_project() const override { return false; }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const std::string root = real_folder(m_root.value_or(invocation.directory.value_or(".")));
    for (auto* folder : {&m_request.ctest, &m_request.pytest}) {
      *folder = *folder ? std::optional(real_folder(**folder)) : std::nullopt;
    }
    const Scaffold scaffold = scaffold_project(root, m_request, diagnostics);
    return m_output.deliver(scaffold, diagnostics, invocation, "run");
  }

 private:
  std::optional<std::string> m_root;
  InitRequest m_request;
  ScaffoldOutput m_output;
};

}  // namespace

std::unique_ptr<Subcommand> make_init_command() {
  return std::make_unique<InitCommand>();
}

}  // namespace proctor
