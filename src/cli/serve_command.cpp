#include "cli/subcommand.hpp"
#include "server/service.hpp"

namespace proctor {
namespace {

class ServeCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"serve",
            "Answer /bot commands on pull requests",
            {text_option("--config", "FILE", "The operator's file", m_config),
             switch_option("--check", "Try the file, the forge, git and the tests' confinement, then exit",
                           m_check)}};
  }

  bool needs_project() const override { return false; }

  ExitCode run(const Invocation& /*invocation*/) override {
    return m_config ? serve(*m_config, m_check)
                    : print_error("serve needs the operator's file: --config FILE");
  }

 private:
  std::optional<std::string> m_config;
  bool m_check = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_serve_command() {
  return std::make_unique<ServeCommand>();
}

}  // namespace proctor
