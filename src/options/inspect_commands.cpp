#include "options/inspect_commands.hpp"

#include "options/run_options.hpp"
namespace proctor {

CommandSyntax syntax_of(ListArguments& arguments) {
  ListRequest& request = arguments.request;
  return {"list",
          "Print a list's entries as they are written",
          {text_option("TEST", "[TEST]", "Only the entries that this name means, or that could hold it",
                       request.test),
           text_option("--context", "NAME", "The list (default: all of them)", request.context),
           text_option("--match", "JSON", "Only the blocks whose conditions these facts meet", request.match),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(StagesArguments& arguments) {
  StagesRequest& request = arguments.request;
  return {"stages",
          "List the project's stages",
          {text_option("STAGES", "[STAGES]",
                       "Only these stages: names, parts of names or * patterns, with commas between",
                       request.pattern),
           list_option("--gpu-type", "TYPES", "Only stages on these GPU types", request.gpu_type),
           switch_option("--here", "Only the stages that this machine can serve", request.here),
           inventory_option(request.inventory), json_option(arguments.json)}};
}

CommandSyntax syntax_of(FactsArguments& arguments) {
  return {"facts",
          "Show this machine's GPUs and facts",
          {inventory_option(arguments.request.inventory), json_option(arguments.json)}};
}

CommandSyntax syntax_of(WhyArguments& arguments) {
  return {"why",
          "Say where a test runs or why it does not, and whether it would be reused",
          {test_argument("A test, case, family, file or path, a part of a name, or a pattern with *",
                         arguments.request.test),
           switch_option("--all", "Explain every match, not only the first 20", arguments.request.all),
           inventory_option(arguments.request.inventory), executor_option(arguments.request.executor),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(AffectedArguments& arguments) {
  AffectedRequest& request = arguments.request;
  const auto take_path = [&request](const std::string& path) -> Result<> {
    if (path.empty()) {
      return fail(ErrorKind::invalid_input, "has an empty value");
    }
    request.paths.push_back(path);
    return {};
  };
  return {"affected",
          "List the tests that a change to these paths would reach",
          {{"PATH", "PATH...", "Files or folders, which need not exist yet", take_path},
           inventory_option(request.inventory),
           executor_option(request.executor),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(CheckArguments& arguments) {
  CheckRequest& request = arguments.request;
  const std::vector<Option> own{
      switch_option("--collect", "Also ask pytest, Catch2 and GoogleTest whether they know each entry",
                    request.collect),
      switch_option("--fix", "Make the corrections that have only one possible meaning", request.fix),
      strict_option(request.strict)};
  return {"check", "Find dead waivers, and mistakes in the lists and stages",
          join_options({own, format_options(request.format)})};
}

}  // namespace proctor
