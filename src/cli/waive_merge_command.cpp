#include <fmt/core.h>

#include "base/files.hpp"
#include "cli/waiver_output.hpp"
#include "waivers/merge.hpp"

namespace proctor {
namespace {

class WaiveMergeCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"waive merge",
            "Merge two waive files by scope and test; serves as a git merge driver",
            {text_option("BASE", "FILE", "The common ancestor", m_base),
             text_option("OURS", "FILE", "Our version, which gets the result", m_ours),
             text_option("THEIRS", "FILE", "Their version", m_theirs),
             text_option("--name", "PATH", "What messages call the result; git's %P", m_name),
             json_option(m_json)}};
  }

  bool needs_project() const override { return false; }

  ExitCode run(const Invocation& /*invocation*/) override {
    Diagnostics diagnostics;
    const auto base = read(*m_base, true, diagnostics);
    const auto ours = read(*m_ours, false, diagnostics);
    const auto theirs = read(*m_theirs, false, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    const MergedWaivers merged = merge_waivers(*base, *ours, *theirs);
    if (const auto written = write_file_atomically(*m_ours, merged.file.bytes()); !written) {
      return print_error(written.error().message);
    }
    Diagnostics conflicts;
    Json listed = Json::array();
    for (const WaiverConflict& conflict : merged.conflicts) {
      const std::string message = conflict.describe("our side", "their side");
      conflicts.error(
          {m_name.value_or(*m_ours), conflict.merged_line},
          fmt::format("merge conflict: {}; keep the line that should hold, and delete the markers", message));
      listed.push_back({{"name", conflict.name}, {"line", conflict.merged_line}, {"message", message}});
    }
    if (m_json) {
      print_json({{"conflicts", listed}});
    }
    return print_diagnostics(conflicts) ? ExitCode::ok : ExitCode::failed;
  }

 private:
  // Where two ancestors conflict, git hands over a base with markers in it.
  static std::optional<TextFile> read(const std::string& path, bool may_have_markers,
                                      Diagnostics& diagnostics) {
    const auto file =
        read_file(path).and_then([](const std::string& bytes) { return TextFile::parse(bytes); });
    if (!file) {
      diagnostics.error({path}, file.error().message);
    }
    return file && (may_have_markers || decode_source(path, file->bytes(), diagnostics))
               ? std::optional(*file)
               : std::nullopt;
  }

  std::optional<std::string> m_base;
  std::optional<std::string> m_ours;
  std::optional<std::string> m_theirs;
  std::optional<std::string> m_name;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_merge_command() {
  return std::make_unique<WaiveMergeCommand>();
}

}  // namespace proctor
