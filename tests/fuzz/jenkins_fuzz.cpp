// A Jenkins pipeline's stage maps, in Groovy and in JSON, and the stage files that `import` makes of them.
// Links: trtllm

#include <algorithm>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "fuzz/harness.hpp"
#include "trtllm/config_import.hpp"
#include "trtllm/groovy_stages.hpp"
#include "trtllm/groovy_tokens.hpp"
#include "trtllm/json_stages.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor::fuzz {
namespace {

void check_tokens(const Source& source) {
  const auto tokens = groovy_tokens(source.text);
  PROPERTY(tokens.back().kind == GroovyToken::Kind::end);
  PROPERTY(std::ranges::is_sorted(tokens, {}, &GroovyToken::line));
  size_t place = 0;
  for (const GroovyToken& token : tokens) {
    place = source.text.find(token.text, place);
    PROPERTY(place != std::string::npos);
    place += token.text.size();
  }
}

void check_import(std::vector<JenkinsStage> stages, const Source& source, Diagnostics& diagnostics) {
  PROPERTY(stages.size() <= k_max_stages + 1);
  // A short number can declare thousands of shards. Checking them all would leave the fuzzer no time for the
  // parser.
  std::erase_if(stages, [](const JenkinsStage& stage) { return stage.shards > 64; });
  stages.resize(std::min<size_t>(stages.size(), 200));
  for (const JenkinsStage& stage : stages) {
    PROPERTY(lies_in(stage.where, source));
    PROPERTY(stage.shard >= 1 && stage.shards >= 1 && stage.gpus >= 0 && stage.nodes >= 1);
  }
  const ImportedStages imported = translate_stages(stages, {"plain"}, diagnostics);
  if (imported.files.empty()) {
    return;
  }
  Diagnostics mistakes;
  CatalogSources project{.lists = {{"plain.txt", "true\n"}}};
  for (const auto& [name, text] : imported.files) {
    PROPERTY(!contains(name, "/"));
    project.stages.push_back(decode_source(name, text, mistakes).value());
  }
  PROPERTY(build_catalog({}, project, mistakes).stages.size() == imported.stages);
  PROPERTY(!mistakes.has_errors());
}

void check_jenkins(std::string_view bytes) {
  const auto source = as_source(bytes);
  if (!source) {
    return;
  }
  Diagnostics diagnostics;
  if (source->text.starts_with('{')) {
    check_import(parse_json_stages(*source, diagnostics), *source, diagnostics);
  } else {
    check_tokens(*source);
    check_import(parse_groovy_stages(*source, diagnostics), *source, diagnostics);
    PROPERTY(!diagnostics.has_errors());
    Diagnostics ignored;
    PROPERTY(import_multi_gpu_patterns(*source, ignored).empty() ||
             contains(source->text, "getMultiGpuFileChanged"));
  }
  check_places(diagnostics, *source);
}

const Target k_jenkins("jenkins", check_jenkins);

}  // namespace
}  // namespace proctor::fuzz
