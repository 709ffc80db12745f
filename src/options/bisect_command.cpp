#include "options/bisect_command.hpp"

#include "options/shared_options.hpp"

namespace proctor {

CommandSyntax syntax_of(BisectArguments& arguments) {
  BisectRequest& request = arguments.request;
  RunOptions& options = request.options;
  SelectionFlags& flags = options.selection;
  return {
      "bisect",
      "Find the commit that broke a test",
      {test_argument("The test or case that fails", request.test),
       text_option("--good", "REF", "A commit at which the test passes", request.good),
       text_option("--bad", "REF", "A later commit at which it fails (default: HEAD)", request.bad),
       repeat_option("How often in a row the culprit must fail (default: 7)", request.confirmations),
       list_option("--stage-list", "STAGES", "Run the test in one of these stages", flags.stage_list),
       list_option("--gpu-type", "TYPES", "Run the test in a stage on one of these GPU types",
                   flags.gpu_type),
       list_option("--exclude-stage", "STAGES", "Run the test in none of these stages", flags.exclude_stage),
       switch_option("--any-gpu", "Run the test on this machine's GPUs, whatever their type", flags.any_gpu),
       switch_option("--disable-reuse-test", "Use no stored result", options.disable_reuse),
       switch_option("--detailed-log", "Show the tests' output as it comes", options.detailed_log),
       switch_option("--high-priority", "Go ahead in a queue, where there is one", options.high_priority),
       jobs_option("Tests at once", request.jobs), inventory_option(request.local.inventory),
       executor_option(request.local.executor), json_option(arguments.json)}};
}

}  // namespace proctor
