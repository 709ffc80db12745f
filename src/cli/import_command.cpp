#include "app/import_project.hpp"
#include "cli/scaffold_output.hpp"

namespace proctor {
namespace {

class ImportCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    std::vector options{text_option(
        "DIR", "DIR", "The checkout, which gets the new files unless -C names another folder", m_checkout)};
    m_output.add_options(options);
    return {"import", "Write a project for a TensorRT-LLM checkout, from its Jenkins pipeline", options};
  }

  bool needs_project() const override { return false; }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Scaffold scaffold = scaffold_import(
        real_folder(*m_checkout), real_folder(invocation.directory.value_or(*m_checkout)), diagnostics);
    return m_output.deliver(scaffold, diagnostics, invocation, "check");
  }

 private:
  std::optional<std::string> m_checkout;
  ScaffoldOutput m_output;
};

}  // namespace

std::unique_ptr<Subcommand> make_import_command() {
  return std::make_unique<ImportCommand>();
}

}  // namespace proctor
