#include "trtllm/jenkins_stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "catalog/stage.hpp"
#include "catalog/yaml_value.hpp"
#include "trtllm/groovy_values.hpp"

namespace proctor {
namespace {

constexpr const char* k_x86 = "x86_64";
constexpr const char* k_arm = "aarch64";
constexpr int k_most_in_slot = 10'000;

struct StageMap {
  enum class Shape { kubernetes, slurm, sanity, code };

  std::string_view name;
  Shape shape;
  const char* cpu;
  int nodes = 1;
};

constexpr std::array<StageMap, 9> k_stage_maps{{{"x86TestConfigs", StageMap::Shape::kubernetes, k_x86},
                                                {"x86SlurmTestConfigs", StageMap::Shape::slurm, k_x86},
                                                {"SBSATestConfigs", StageMap::Shape::kubernetes, k_arm},
                                                {"SBSASlurmTestConfigs", StageMap::Shape::slurm, k_arm},
                                                {"multiNodesSBSAConfigs", StageMap::Shape::slurm, k_arm, 2},
                                                {"x86SanityCheckConfigs", StageMap::Shape::sanity, k_x86},
                                                {"aarch64SanityCheckConfigs", StageMap::Shape::sanity, k_arm},
                                                {"docBuildConfigs", StageMap::Shape::code, k_x86},
                                                {"agentFlowTestConfigs", StageMap::Shape::code, k_x86}}};

// One past the limit, so that whoever counts them refuses the file.
void add_stage(JenkinsStage stage, std::vector<JenkinsStage>& stages) {
  if (stages.size() <= k_max_stages) {
    stages.push_back(std::move(stage));
  }
}

void add_all_shards(JenkinsStage stage, std::vector<JenkinsStage>& stages, Diagnostics& diagnostics) {
  constexpr size_t k_most_bytes = 1000;  // since each shard is a copy
  if (stage.name.size() + stage.platform.size() + stage.list.size() + join(stage.extras, "").size() >
      k_most_bytes) {
    diagnostics.warning(stage.where, fmt::format("not imported: the texts of '{}' pass the limit of {} bytes",
                                                 abridged(stage.name, 80), k_most_bytes));
    return;
  }
  const std::string name = stage.name;
  for (stage.shard = 1; stage.shard <= stage.shards && stages.size() <= k_max_stages; ++stage.shard) {
    const std::string number = std::to_string(stage.shard);
    stage.name = contains(name, "{split}") ? replace_all(name, "{split}", number) : name + "-" + number;
    stages.push_back(stage);
  }
}

class GroovyStageReader {
 public:
  GroovyStageReader(const Source& source, Diagnostics& diagnostics)
      : m_source(source), m_diagnostics(diagnostics), m_tokens(groovy_tokens(source.text)) {}

  std::vector<JenkinsStage> read() && {
    for (size_t i = 0; i + 2 < m_tokens.size(); ++i) {
      const auto* map = std::ranges::find_if(
          k_stage_maps, [&](const StageMap& known) { return m_tokens[i].is(known.name); });
      if (map != k_stage_maps.end()) {
        read_statement(*map, i);
      } else if (m_tokens[i].kind == GroovyToken::Kind::word) {
        read_variable(i);
      }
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
  }

  void read_variable(size_t at) {
    const GroovyToken& name = m_tokens[at];
    const GroovyToken& next = m_tokens[at + 1];
    size_t place = at + 2;
    if (!next.is("=") && !next.is("+=") && !next.is("-=")) {
      return;
    }
    GroovyValue value = read_groovy_value(m_tokens, place, m_context);
    const bool has_rows =
        value.is(ValueKind::map) && value.items.size() > 1 && value.items[1].is(ValueKind::list);
    if (name.text.ends_with("Configs") && (has_rows || value.text == "buildStageConfigs")) {
      skip(name.line,
           fmt::format("'{}' is no stage map that Proctor knows; write its stages by hand", name.text));
    }
    // Collections are not kept: they may be changed through their methods, and could grow without bound.
    m_context.variables[name.text] =
        next.is("=") && value.items.empty() && !value.is(ValueKind::map) && !value.is(ValueKind::list)
            ? std::move(value)
            : GroovyValue{};
  }

  void read_statement(const StageMap& map, size_t at) {
    const GroovyToken& next = m_tokens[at + 1];
    const GroovyToken& method = m_tokens[at + 2];
    size_t place = at + 2;
    if (next.is("=") || next.is("+=") || next.is("<<")) {
      add_value(map, read_groovy_value(m_tokens, place, m_context), next.line);
    } else if (next.is("[")) {
      const GroovyValue key = read_groovy_value(m_tokens, place, m_context);
      if (place + 2 < m_tokens.size() && m_tokens[place + 1].is("=")) {
        add_entry(map, key, read_groovy_value(m_tokens, place += 2, m_context));
      }
    } else if (next.is("-=") ||
               (next.is(".") && (method.text.starts_with("put") || method.text.starts_with("remove")))) {
      skip(next.line, fmt::format("this change to {}; make it in the stage file by hand", map.name));
    }
  }

  void add_value(const StageMap& map, const GroovyValue& value, int line) {
    if (value.is(ValueKind::map) && value.items.size() % 2 == 0) {
      for (size_t i = 0; i < value.items.size(); i += 2) {
        add_entry(map, value.items[i], value.items[i + 1]);
      }
    } else if (value.is(ValueKind::call) && value.text == "buildStageConfigs") {
      add_built(map, value);
    } else if (!value.is(ValueKind::call) || value.text != "cbtsResizeSplits") {
      skip(line, fmt::format(
                     "{} gets a value that only running the pipeline would tell; write those stages by hand",
                     map.name));
    }
  }

  static std::optional<std::string> text_slot(const GroovyValue& row, size_t slot) {
    return slot < row.items.size() && row.items[slot].is(ValueKind::text)
               ? std::optional(row.items[slot].text)
               : std::nullopt;
  }

  static std::optional<int> count_slot(const GroovyValue& row, size_t slot,
                                       std::optional<int> otherwise = {}) {
    if (slot >= row.items.size() || row.items[slot].is(ValueKind::null)) {
      return otherwise;
    }
    const GroovyValue& value = row.items[slot];
    return value.is(ValueKind::number) && value.number >= 0 && value.number <= k_most_in_slot
               ? (value.number == 0 ? otherwise : std::optional(static_cast<int>(value.number)))
               : std::nullopt;
  }

  // A row and the builder's arguments agree from the fourth slot on: shards, GPUs, nodes, sbatch.
  std::optional<JenkinsStage> read_slots(const StageMap& map, const GroovyValue& row,
                                         size_t platform_slot) const {
    const bool on_slurm = map.shape == StageMap::Shape::slurm;
    const auto list = text_slot(row, platform_slot + 1);
    const auto shards = count_slot(row, 3);
    const auto gpus = count_slot(row, 4, 1);
    const auto nodes = on_slurm ? count_slot(row, 5, map.nodes) : 1;
    if (!list || list->empty() || !shards || !gpus || !nodes) {
      return std::nullopt;
    }
    const auto is_set = [&](size_t slot) {
      return slot < row.items.size() && row.items[slot].is(ValueKind::boolean) && row.items[slot].number != 0;
    };
    const bool batch = *nodes > 1 || (on_slurm && is_set(6));
    JenkinsStage stage{.where = {m_source.name, row.line},
                       .platform = text_slot(row, platform_slot).value_or(""),
                       .list = *list,
                       .shards = *shards,
                       .gpus = *gpus,
                       .nodes = *nodes,
                       .cpu = batch ? "" : map.cpu};
    if (is_set(on_slurm ? 7 : 5)) {
      stage.extras.emplace_back(on_slurm ? "per-cluster durations" : "service sidecars");
    }
    return stage;
  }

  void add_built(const StageMap& map, const GroovyValue& call) {
    auto stage = read_slots(map, call, 1);
    if (!stage || !text_slot(call, 0)) {
      skip(call.line,
           "buildStageConfigs needs a plain name, platform, list, shard count, GPU count and node count");
      return;
    }
    stage->name = *text_slot(call, 0);
    if (std::any_of(call.items.begin() + std::min<std::ptrdiff_t>(6, std::ssize(call.items)),
                    call.items.end(),
                    [](const GroovyValue& value) { return !value.is(ValueKind::boolean); })) {
      skip(call.line, fmt::format("the further arguments of '{}', whose meaning is not known", stage->name));
    }
    add_all_shards(*stage, m_stages, m_diagnostics);
  }

  void add_entry(const StageMap& map, const GroovyValue& key, const GroovyValue& row) {
    const Location where{m_source.name, key.line};
    if (!key.is(ValueKind::text)) {
      skip(key.line, "this stage's name is computed; write the stage by hand");
    } else if (map.shape == StageMap::Shape::code) {
      add_stage({key.text, where}, m_stages);
    } else if (map.shape == StageMap::Shape::sanity && text_slot(row, 1)) {
      add_stage({.name = fmt::format("{}-PackageSanityCheck-{}", *text_slot(row, 1), key.text),
                 .where = where,
                 .list = "l0_sanity_check",
                 .cpu = map.cpu},
                m_stages);
    } else if (auto stage = read_slots(map, row, 0); stage && row.is(ValueKind::list) && count_slot(row, 2)) {
      stage->name = key.text;
      stage->where = where;
      stage->shard = *count_slot(row, 2);
      add_stage(std::move(*stage), m_stages);
    } else {
      skip(key.line, fmt::format("a slot of '{}' is missing or computed; write the stage by hand", key.text));
    }
  }

  const Source& m_source;
  Diagnostics& m_diagnostics;
  std::vector<GroovyToken> m_tokens;
  GroovyContext m_context;
  std::vector<JenkinsStage> m_stages;
};

JenkinsStage read_json_stage(const YamlValue& item) {
  JenkinsStage stage{.where = item.where()};
  bool sbatch = false;
  bool arm = false;
  item.require("name");
  item.require("testDB");
  for (const YamlValue& field : item.fields()) {
    const std::string& key = field.key();
    if (key == "name" || key == "platform" || key == "testDB") {
      assign(key == "name" ? stage.name : key == "testDB" ? stage.list : stage.platform, field.text());
    } else if (field.is(YamlNode::Kind::null)) {
      continue;
    } else if (key == "splits" || key == "gpuCount" || key == "nodeCount") {
      assign(key == "splits"     ? stage.shards
             : key == "gpuCount" ? stage.gpus
                                 : stage.nodes,
             field.integer(key == "gpuCount" ? 0 : 1, k_most_in_slot));
    } else if (key == "runWithSbatch") {
      assign(sbatch, field.boolean());
    } else if (key == "arch") {
      arm = equal_ignoring_case(field.node().text, "SBSA");
      if (!arm && !equal_ignoring_case(field.node().text, "x86")) {
        field.error(fmt::format("'arch' is x86 or SBSA, not '{}'", field.node().text));
      }
    } else if (key != "slurm" && field.node().text != "false") {
      stage.extras.push_back("'" + key + "'");
    }
  }
  stage.cpu = sbatch || stage.nodes > 1 ? "" : arm ? k_arm : k_x86;
  return stage;
}

}  // namespace

std::vector<JenkinsStage> parse_groovy_stages(const Source& source, Diagnostics& diagnostics) {
  return GroovyStageReader(source, diagnostics).read();
}

std::vector<JenkinsStage> parse_json_stages(const Source& source, Diagnostics& diagnostics) {
  std::vector<JenkinsStage> stages;
  const Source spaced{source.name,
                      replace_all(source.text, "\t", " ")};  // JSON indents with tabs, but YAML does not
  const auto document = parse_yaml(spaced, diagnostics);
  Diagnostics mistakes;
  const auto configs = document ? YamlValue(*document, source, mistakes).require("configs") : std::nullopt;
  const auto items = configs ? configs->items() : std::vector<YamlValue>{};
  diagnostics.append(std::exchange(mistakes, {}));
  for (const YamlValue& item : items) {
    const JenkinsStage stage = read_json_stage(item);
    if (!mistakes.has_errors()) {
      add_all_shards(stage, stages, diagnostics);
    }
    for (const Diagnostics found = std::exchange(mistakes, {}); const Diagnostic& mistake : found.all()) {
      diagnostics.warning(mistake.where, "not imported: " + mistake.message);
    }
  }
  return stages;
}

std::vector<std::string> parse_multi_gpu_paths(const Source& source) {
  const auto tokens = groovy_tokens(source.text);
  GroovyContext context;
  bool in_function = false;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i - 1].is("def") && tokens[i + 1].is("(")) {
      in_function = tokens[i].is("getMultiGpuFileChanged");
    }
    if (in_function && tokens[i - 1].is("=") && tokens[i].is("[")) {
      size_t place = i;
      std::vector<std::string> paths;
      for (const GroovyValue list = read_groovy_value(tokens, place, context);
           const GroovyValue& item : list.items) {
        if (item.is(GroovyValue::Kind::text)) {
          paths.push_back(item.text);
        }
      }
      if (!paths.empty()) {
        return paths;
      }
    }
  }
  return {};
}

}  // namespace proctor
