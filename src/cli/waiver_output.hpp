#pragma once

// What the commands about waivers have in common. It brings in the JSON library: for source files only.

#include <string>
#include <vector>

#include "app/waive_file.hpp"
#include "base/json.hpp"
#include "cli/subcommand.hpp"
#include "plan/finding.hpp"
#include "waivers/diff.hpp"
#include "waivers/edit.hpp"

namespace proctor {

Option dry_run_option(bool& target);
// May be given several times, each with commas between its scopes.
Option scopes_option(std::string help, std::vector<std::string>& target);
// The pattern, --on, --unscoped and --bug.
std::vector<Option> waiver_filter_options(WaiverFilter& filter);

// Null for an empty text.
Json text_json(const std::string& text);
Json waiver_json(const Waiver& waiver);
Json waivers_json(const std::vector<const Waiver*>& waivers);
Json commit_json(const FileCommit& commit);
Json effects_json(const Catalog& catalog, const WaiverDiff& diff);
Json findings_json(const Findings& findings);
// Adds the schema's number.
void print_json(const Json& fields);

// One line of output, whatever the text holds.
std::string output_line(const std::string& text);
// Which tests stop or start running, and where.
std::string format_effects(const Catalog& catalog, const WaiverDiff& diff);
// "2 errors, 1 warning"
std::string count_findings(const Findings& findings);

enum class FindingFormat { text, github, json };

// --format and --json.
std::vector<Option> finding_format_options(FindingFormat& format);
// As diagnostics, or as GitHub's workflow commands; in JSON it is the caller's to print them.
void print_findings(const Findings& findings, FindingFormat format, const Project& project);

// The command that runs proctor with these arguments in this project, quoted for a shell.
std::string proctor_command(const Invocation& invocation, const std::vector<std::string>& arguments);

}  // namespace proctor
