#include "cli/waiver_output.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/date.hpp"
#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "report/json_report.hpp"

namespace proctor {
namespace {

Json marker_json(std::optional<Marker> marker) {
  return marker ? Json(to_string(*marker)) : Json();
}

std::string describe_effect(const EffectChange& change) {
  if (change.after == Marker::skip) {
    return "stops running";
  }
  if (change.before == Marker::skip) {
    return change.after ? fmt::format("starts running as {}", to_string(*change.after)) : "starts running";
  }
  return change.after ? fmt::format("runs as {}", to_string(*change.after))
                      : fmt::format("is no longer {}", to_string(*change.before));
}

// With these escapes, no name or reason can end its annotation or start another command.
std::string annotation_text(const std::string& text) {
  return replace_all(printable_line(text), "%", "%25");
}

std::string annotation_property(const std::string& text) {
  return replace_all(replace_all(annotation_text(text), ":", "%3A"), ",", "%2C");
}

std::string annotation(const Finding& finding, const std::string& prefix) {
  std::string place;
  if (!finding.where.file.empty()) {
    const std::string file = (std::filesystem::path(prefix) / finding.where.file).lexically_normal().string();
    place = fmt::format("file={},", annotation_property(file));
  }
  place += finding.where.line > 0 ? fmt::format("line={},", finding.where.line) : "";
  return fmt::format("::{} {}title={}::{}\n", finding.severity == Severity::error ? "error" : "warning",
                     place, to_string(finding.rule), annotation_text(finding.message));
}

}  // namespace

Option dry_run_option(bool& target) {
  return switch_option("--dry-run", "Say what would be done, and change nothing", target);
}

Option scopes_option(std::string help, std::vector<std::string>& target) {
  return {"--on", "SCOPE", std::move(help), [&target](const std::string& text) -> Result<> {
            for (std::string_view scope : split(text, ',')) {
              scope = trim(scope);
              scope.remove_prefix(scope.starts_with(k_scope_prefix) ? k_scope_prefix.size() : 0);
              scope.remove_suffix(scope.ends_with('/') ? 1 : 0);
              if (scope.empty()) {
                return fail("has an empty value; give a GPU type, a stage or an architecture such as sm90");
              }
              target.emplace_back(scope);
            }
            return {};
          }};
}

std::vector<Option> waiver_filter_options(WaiverFilter& filter) {
  return {text_option("TEST", "[TEST]", "A test, or a pattern in which * stands for any text", filter.test),
          scopes_option("Only the lines with this scope", filter.scopes),
          {"--unscoped", "", "Only the lines without a scope",
           [&filter](const std::string&) -> Result<> {
             filter.scopes.emplace_back();
             return {};
           }},
          text_option("--bug", "TEXT", "Only the lines whose reason or comment mentions this", filter.bug)};
}

Json text_json(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json waiver_json(const Waiver& waiver) {
  return {
      {"test", waiver.test},       {"scope", text_json(waiver.scope)}, {"marker", marker_json(waiver.marker)},
      {"reason", waiver.reason},   {"owner", text_json(waiver.owner)}, {"expires", text_json(waiver.expires)},
      {"file", waiver.where.file}, {"line", waiver.where.line},        {"text", waiver.line}};
}

Json waivers_json(const std::vector<const Waiver*>& waivers) {
  Json array = Json::array();
  for (const Waiver* waiver : waivers) {
    array.push_back(waiver_json(*waiver));
  }
  return array;
}

Json commit_json(const FileCommit& commit) {
  return {{"commit", commit.id},
          {"date", format_date(date_of(commit.written))},
          {"author", commit.author},
          {"subject", commit.subject}};
}

Json effects_json(const Catalog& catalog, const WaiverDiff& diff) {
  Json array = Json::array();
  for (const EffectChange& change : diff.effects) {
    array.push_back({{"test", change.test},
                     {"before", marker_json(change.before)},
                     {"after", marker_json(change.after)},
                     {"stages", stage_names(catalog, change.spots)}});
  }
  return array;
}

Json findings_json(const Findings& findings) {
  Json array = Json::array();
  for (const Finding& finding : findings) {
    array.push_back({{"rule", to_string(finding.rule)},
                     {"severity", finding.severity == Severity::error ? "error" : "warning"},
                     {"file", finding.where.file},
                     {"line", finding.where.line},
                     {"message", finding.message},
                     {"fixable", finding.fix.has_value()}});
  }
  return array;
}

void print_json(const Json& fields) {
  Json object{{"schema", k_json_schema}};
  object.update(fields);
  print_data(dump(object) + "\n");
}

std::string output_line(const std::string& text) {
  return printable_line(text) + "\n";
}

std::string format_effects(const Catalog& catalog, const WaiverDiff& diff) {
  std::string text;
  for (const EffectChange& change : diff.effects) {
    text += output_line(fmt::format("{} {} in {}", change.test, describe_effect(change),
                                    join(spot_names(catalog, change.spots), ", ")));
  }
  return text.empty() ? "No stage's tests change.\n" : text;
}

std::string count_findings(const Findings& findings) {
  const size_t errors = count_errors(findings);
  return fmt::format("{}, {}", counted(errors, "error"), counted(findings.size() - errors, "warning"));
}

std::vector<Option> finding_format_options(FindingFormat& format) {
  const auto choose = [&format](const std::string& name) -> Result<> {
    if (name != "text" && name != "github" && name != "json") {
      return fail(fmt::format("takes text, github or json, not '{}'", name));
    }
    const auto chosen = name == "text"   ? FindingFormat::text
                        : name == "json" ? FindingFormat::json
                                         : FindingFormat::github;
    if (format != FindingFormat::text && format != chosen) {
      return fail("contradicts another format; keep one");
    }
    format = chosen;
    return {};
  };
  return {{"--format", "text|json|github", "With github, annotations for GitHub Actions", choose},
          {"--json", "", "Print JSON", [choose](const std::string&) { return choose("json"); }}};
}

void print_findings(const Findings& findings, FindingFormat format, const Project& project) {
  const std::string prefix = format == FindingFormat::github ? checkout_prefix(project.root) : "";
  std::string text;
  for (const Finding& finding : findings) {
    text += format == FindingFormat::github
                ? annotation(finding, prefix)
                : output_line(to_string(Diagnostic{finding.severity, finding.where, finding.message}));
  }
  if (format != FindingFormat::json) {
    (format == FindingFormat::github ? print_data : print_note)(text);
  }
}

std::string proctor_command(const Invocation& invocation, const std::vector<std::string>& arguments) {
  return quote_words(invocation.words()) + " " + quote_words(arguments);
}

}  // namespace proctor
