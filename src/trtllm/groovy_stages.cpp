#include "trtllm/groovy_stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "trtllm/groovy_structure.hpp"
#include "trtllm/groovy_values.hpp"

namespace proctor {
namespace {

constexpr const char* k_list_prefix = "l0_";
constexpr const char* k_sanity_check_list = "l0_sanity_check";

// A Groovy variable of the pipeline that maps stage names to their settings.
struct StageMap {
  enum class Shape { kubernetes, slurm, sanity, code };

  std::string_view name;
  Shape shape;
  const char* arch;
  int nodes = 1;
};

constexpr std::array<StageMap, 9> k_stage_maps{
    {{"x86TestConfigs", StageMap::Shape::kubernetes, k_x86_cpu},
     {"x86SlurmTestConfigs", StageMap::Shape::slurm, k_x86_cpu},
     {"SBSATestConfigs", StageMap::Shape::kubernetes, k_arm_cpu},
     {"SBSASlurmTestConfigs", StageMap::Shape::slurm, k_arm_cpu},
     {"multiNodesSBSAConfigs", StageMap::Shape::slurm, k_arm_cpu, 2},
     {"x86SanityCheckConfigs", StageMap::Shape::sanity, k_x86_cpu},
     {"aarch64SanityCheckConfigs", StageMap::Shape::sanity, k_arm_cpu},
     {"docBuildConfigs", StageMap::Shape::code, k_x86_cpu},
     {"agentFlowTestConfigs", StageMap::Shape::code, k_x86_cpu}}};

class GroovyStageReader {
 public:
  GroovyStageReader(const Source& source, Diagnostics& diagnostics)
      : m_source(source),
        m_diagnostics(diagnostics),
        m_tokens(groovy_tokens(source.text)),
        m_controls(enclosing_controls(m_tokens)) {}

  std::vector<JenkinsStage> read() && {
    warn_of_syntax(m_tokens, m_source, m_diagnostics);
    for (size_t i = 0; i + 1 < m_tokens.size(); ++i) {
      const auto* map = std::ranges::find_if(
          k_stage_maps, [&](const StageMap& known) { return m_tokens[i].is(known.name); });
      if (map != k_stage_maps.end()) {
        read_statement(*map, i);
      } else if (m_tokens[i].kind == GroovyToken::Kind::word) {
        read_variable(i);
      } else {
        warn_of_quoted_maps(m_tokens[i]);
      }
      warn_of_stray_stage(i);
      if (m_context.steps_left == 0) {
        skip(m_tokens[i].line,
             "the rest of this file, whose values take past the limit of a million steps to work out; "
             "write its stages by hand");
        break;
      }
    }
    return std::move(m_stages);
  }

 private:
  using ValueKind = GroovyValue::Kind;

  void skip(int line, const std::string& why) {
    m_diagnostics.warning({m_source.name, line}, "not imported: " + why);
    m_warned_line = line;
  }

  const GroovyToken& token_at(size_t index) const { return m_tokens[std::min(index, m_tokens.size() - 1)]; }

  // A mistake in a string, or in how it was read, can make it run on over the code that follows.
  void warn_of_quoted_maps(const GroovyToken& token) {
    const auto text = lines(token.text);
    for (size_t i = 1; i < text.size(); ++i) {
      for (const StageMap& map : k_stage_maps) {
        if (trim(text[i]).starts_with(map.name) && contains(text[i], "=")) {
          skip(token.line + static_cast<int>(i),
               fmt::format("{}, because it was read as part of a string", map.name));
        }
      }
    }
  }

  // Groovy has more ways to fill a map than this reader knows. Each of them names a list or calls the
  // builder, so those tokens show a stage that no statement has accounted for.
  void warn_of_stray_stage(size_t at) {
    const GroovyToken& token = m_tokens[at];
    if (at == 0 || at < m_accounted_until || token.line == m_warned_line) {
      return;
    }
    const GroovyToken& before = m_tokens[at - 1];
    const bool is_string =
        token.kind == GroovyToken::Kind::text || token.kind == GroovyToken::Kind::template_text;
    const bool names_list = is_string && (before.is(",") || before.is("=") || before.is(":")) &&
                            (token.text.starts_with(k_list_prefix) || contains(token.text, "_l0_")) &&
                            token.text.find_first_of(" /.") == std::string::npos &&
                            token.text != k_sanity_check_list;
    if (names_list) {
      skip(token.line, fmt::format("this use of the list '{}'; if it makes a stage, write that by hand",
                                   abridged(token.text, 200)));
    } else if (token.is("buildStageConfigs") && !before.is("def") && m_tokens[at + 1].is("(")) {
      skip(token.line, "the stages of this call, which go into no stage map that Proctor knows");
    } else if (is_string && token.text.ends_with(".groovy") &&
               (before.is("load") || (at > 1 && m_tokens[at - 2].is("load")))) {
      skip(token.line, "the file that this line loads; if it has stages, write them by hand");
    }
  }

  static bool is_stage_row(const GroovyValue& row) {
    return row.is(ValueKind::list) && text_field(row, 0) && text_field(row, 1) && count_field(row, 2) &&
           count_field(row, 3);
  }

  static bool holds_stages(const std::string& name, const GroovyValue& value) {
    if (value.is(ValueKind::call)) {
      return value.text == "buildStageConfigs";
    }
    return value.is(ValueKind::map) && std::ranges::any_of(value.items, [&](const GroovyValue& row) {
             return is_stage_row(row) ||
                    (name.ends_with("Configs") && (row.is(ValueKind::list) || row.is(ValueKind::map)));
           });
  }

  void skip_unknown_map(const GroovyToken& name, size_t end) {
    m_accounted_until = std::max(m_accounted_until, end);
    skip(name.line,
         fmt::format("'{}' is no stage map that Proctor knows; write its stages by hand", name.text));
  }

  // A parameter hides what another function has assigned to its name.
  void forget_parameters(size_t at) {
    for (; at < m_tokens.size() && !m_tokens[at].is(")") && !m_tokens[at].is("def"); ++at) {
      m_context.variables.erase(m_tokens[at].text);
    }
  }

  void read_variable(size_t at) {
    const GroovyToken& name = m_tokens[at];
    const GroovyToken& next = m_tokens[at + 1];
    size_t position = at + 2;
    const auto follows = [&](std::string_view text) { return at > 0 && m_tokens[at - 1].is(text); };
    if (next.is("++") || next.is("--") || next.is("*=") || follows("++") || follows("--") ||
        ((next.is("/") || next.is("%")) && token_at(at + 2).is("="))) {
      m_context.variables.erase(name.text);
    }
    if (follows("def") && next.is("(")) {
      forget_parameters(at + 2);
    }
    if (next.is("[") && token_at(at + 3).is("]") && token_at(at + 4).is("=")) {
      position = at + 5;
      if (is_stage_row(read_groovy_value(m_tokens, position, m_context))) {
        skip_unknown_map(name, position);
      }
    }
    if (!next.is("=") && !next.is("+=") && !next.is("-=") && !next.is("<<")) {
      return;
    }
    GroovyValue value = read_groovy_value(m_tokens, position, m_context);
    if (holds_stages(name.text, value)) {
      skip_unknown_map(name, position);
    }
    // A variable that holds a collection is recorded as unknown. Its methods may change it, and it could grow
    // without bound. So is one that a condition or a loop changes, or that shares its name with a property.
    const bool is_certain = (m_controls[at] == nullptr && !follows(".")) || follows("def");
    m_context.variables[name.text] = next.is("=") && is_certain && value.items.empty() &&
                                             !value.is(ValueKind::map) && !value.is(ValueKind::list)
                                         ? std::move(value)
                                         : GroovyValue{};
  }

  // True if the map's name at this token is followed by something that changes the map.
  bool changes_map(size_t at) const {
    const GroovyToken& next = m_tokens[at + 1];
    // Removing from a view, such as `keySet()`, removes from the map.
    const bool has_view =
        (token_at(at + 2).is("keySet") || token_at(at + 2).is("entrySet") || token_at(at + 2).is("values")) &&
        token_at(at + 5).is(".");
    const auto is_method = [&](std::string_view verb) {
      return token_at(at + (has_view ? 6 : 2)).text.starts_with(verb);
    };
    return next.is("-=") ||
           (next.is(".") &&
            (token_at(at + 3).is("=") ||
             std::ranges::any_of(
                 std::array{"put", "remove", "retain", "clear", "replace", "compute", "merge"}, is_method)));
  }

  void read_statement(const StageMap& map, size_t at) {
    const GroovyToken& next = m_tokens[at + 1];
    const size_t earlier_stages = m_stages.size();
    size_t position = at + 2;
    bool is_unread_change = changes_map(at);
    if (next.is("=") || next.is("+=") || next.is("<<")) {
      const GroovyValue value = read_groovy_value(m_tokens, position, m_context);
      // The pipeline empties its maps of code stages on Arm, so that they run only once.
      if (next.is("=") && value.is(ValueKind::map) && m_filled.contains(map.name) &&
          map.shape != StageMap::Shape::code) {
        skip(next.line, fmt::format("that this replaces the earlier stages of {}; they are kept", map.name));
      }
      // The pipeline resizes a map's shards for the changed files, which adds no stage.
      const bool is_resized = value.is(ValueKind::call) && value.text == "cbtsResizeSplits";
      if (!is_resized || !token_at(at + 4).is(map.name) || !contains(",)", token_at(at + 5).text)) {
        add_value(map, is_resized && !value.items.empty() ? value.items.front() : value, next.line);
      }
      m_accounted_until = std::max(m_accounted_until, position);
    } else if (next.is("[")) {
      const GroovyValue key = read_groovy_value(m_tokens, position, m_context);
      if (token_at(position + 1).is("=")) {
        add_entry(map, key, read_groovy_value(m_tokens, position += 2, m_context));
        m_accounted_until = std::max(m_accounted_until, position);
      } else {
        is_unread_change = token_at(position + 1).is("[") && token_at(position + 4).is("=");
      }
    }
    if (is_unread_change) {
      skip(next.line, fmt::format("this change to {}; make it in the stage file by hand", map.name));
    }
    if (m_stages.size() > earlier_stages) {
      m_filled.insert(map.name);
      if (const GroovyToken* control = m_controls[at]) {
        skip(control->line,
             fmt::format("this '{}' around '{}', which is imported as if the block always ran once",
                         control->text, abridged(m_stages[earlier_stages].name, 200)));
      }
    }
  }

  void add_value(const StageMap& map, const GroovyValue& value, int line) {
    if (value.is(ValueKind::map) && value.items.size() % 2 == 0) {
      for (size_t i = 0; i < value.items.size(); i += 2) {
        add_entry(map, value.items[i], value.items[i + 1]);
      }
    } else if (value.is(ValueKind::call) && value.text == "buildStageConfigs") {
      add_built(map, value);
    } else {
      skip(line, fmt::format(
                     "{} gets a value that only running the pipeline would tell; write those stages by hand",
                     map.name));
    }
  }

  static std::optional<std::string> text_field(const GroovyValue& row, size_t field) {
    return field < row.items.size() && row.items[field].is(ValueKind::text)
               ? std::optional(row.items[field].text)
               : std::nullopt;
  }

  static std::optional<int> count_field(const GroovyValue& row, size_t field,
                                        std::optional<int> otherwise = {}) {
    if (field >= row.items.size() || row.items[field].is(ValueKind::null)) {
      return otherwise;
    }
    const GroovyValue& value = row.items[field];
    return value.is(ValueKind::number) && value.number >= 0 && value.number <= k_most_pipeline_count
               ? (value.number == 0 ? otherwise : std::optional(static_cast<int>(value.number)))
               : std::nullopt;
  }

  // Reads a row of a stage map, or the arguments of `buildStageConfigs`. From the fourth field on, both hold
  // the counts of shards, GPUs and nodes, and whether to use sbatch.
  std::optional<JenkinsStage> read_fields(const StageMap& map, const GroovyValue& row,
                                          size_t platform_field) const {
    const bool on_slurm = map.shape == StageMap::Shape::slurm;
    const auto list = text_field(row, platform_field + 1);
    const auto shards = count_field(row, 3);
    const auto gpus = count_field(row, 4, 1);
    const auto nodes = on_slurm ? count_field(row, 5, map.nodes) : 1;
    if (!list || list->empty() || !shards || !gpus || !nodes) {
      return std::nullopt;
    }
    const auto is_set = [&](size_t field) {
      return field < row.items.size() && row.items[field].is(ValueKind::boolean) &&
             row.items[field].number != 0;
    };
    const bool batch = *nodes > 1 || (on_slurm && is_set(6));
    JenkinsStage stage{.where = {m_source.name, row.line},
                       .platform = text_field(row, platform_field).value_or(""),
                       .list = *list,
                       .shards = *shards,
                       .gpus = *gpus,
                       .nodes = *nodes,
                       .arch = map.arch,
                       .batch = batch};
    if (is_set(on_slurm ? 7 : 5)) {
      stage.extras.emplace_back(on_slurm ? "per-cluster durations" : "service sidecars");
    }
    return stage;
  }

  // After the counts come two switches on Slurm, and one on Kubernetes. Any other value changes the stage in
  // a way that is not known.
  void warn_of_further_fields(const StageMap& map, const GroovyValue& row, const std::string& name) {
    const bool on_slurm = map.shape == StageMap::Shape::slurm;
    const bool is_call = row.is(ValueKind::call);
    for (size_t field = on_slurm || is_call ? 6 : 5; field < row.items.size(); ++field) {
      const GroovyValue& value = row.items[field];
      const bool is_switch = field < (on_slurm ? 8U : 6U);
      const bool is_understood =
          value.is(ValueKind::null) || (value.is(ValueKind::boolean) && (is_switch || value.number == 0));
      if (!is_understood) {
        skip(row.line, fmt::format("the further {} of '{}', whose meaning is not known",
                                   is_call ? "arguments" : "fields", name));
        return;
      }
    }
  }

  void add_built(const StageMap& map, const GroovyValue& call) {
    auto stage = read_fields(map, call, 1);
    if (!stage || !text_field(call, 0)) {
      skip(call.line,
           "buildStageConfigs needs a plain name, platform, list, shard count, GPU count and node count");
      return;
    }
    stage->name = *text_field(call, 0);
    warn_of_further_fields(map, call, stage->name);
    add_all_shards(*stage, m_stages, m_diagnostics);
  }

  void add_entry(const StageMap& map, const GroovyValue& key, const GroovyValue& row) {
    const Location where{m_source.name, key.line};
    if (!key.is(ValueKind::text)) {
      skip(key.line, "this stage's name is computed; write the stage by hand");
    } else if (map.shape == StageMap::Shape::code) {
      add_stage({key.text, where}, m_stages);
    } else if (map.shape == StageMap::Shape::sanity && text_field(row, 1)) {
      add_stage({.name = fmt::format("{}-{}-{}", *text_field(row, 1), k_sanity_check_keyword, key.text),
                 .where = where,
                 .list = k_sanity_check_list,
                 .arch = map.arch},
                m_stages);
    } else if (auto stage = read_fields(map, row, 0);
               stage && row.is(ValueKind::list) && count_field(row, 2)) {
      stage->name = key.text;
      stage->where = where;
      stage->shard = *count_field(row, 2);
      warn_of_further_fields(map, row, key.text);
      add_stage(std::move(*stage), m_stages);
    } else {
      skip(key.line,
           fmt::format("a field of '{}' is missing or computed; write the stage by hand", key.text));
    }
  }

  const Source& m_source;
  Diagnostics& m_diagnostics;
  std::vector<GroovyToken> m_tokens;
  std::vector<const GroovyToken*> m_controls;
  GroovyContext m_context;
  std::set<std::string_view> m_filled;  // the maps that hold stages so far
  std::vector<JenkinsStage> m_stages;
  size_t m_accounted_until = 0;  // the tokens before this one have become stages or warnings
  int m_warned_line = 0;
};

}  // namespace

std::vector<JenkinsStage> parse_groovy_stages(const Source& source, Diagnostics& diagnostics) {
  return GroovyStageReader(source, diagnostics).read();
}

}  // namespace proctor
