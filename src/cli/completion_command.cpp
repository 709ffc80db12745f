#include <map>

#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"

namespace proctor {
namespace {

// Each script passes the line to `proctor __complete`; cli/completion.hpp describes the answer.

constexpr std::string_view k_bash_completion = R"script(# Completion of proctor for bash.
_proctor() {
  local line=${COMP_LINE:0:COMP_POINT} words=() answer=() offer typed='' kept quote='' char begun='' i
  # COMP_WORDS is also split at = and :, and keeps quotes and backslashes.
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    if [[ -z $quote && $char == [[:blank:]] ]]; then
      [[ -z $begun ]] || words+=("$typed")
      typed='' begun=''
      continue
    fi
    begun=yes
    if [[ $char == "\\" && $quote != "'" ]]; then
      i=$((i + 1))
      typed+=${line:i:1}
    elif [[ $char == "$quote" ]]; then
      quote=''
    elif [[ -z $quote && $char == [\"\'] ]]; then
      quote=$char
    else
      typed+=$char
    fi
  done
  words+=("$typed")
  words=("${words[@]/#\~\//$HOME/}")
  typed=${words[-1]}
  # The part of the word that bash will not replace.
  offer=$2
  [[ $quote == "'" ]] || offer=${offer//\\/}
  kept=${typed%"$offer"}
  mapfile -t answer < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    words)
      for offer in "${answer[@]:1}"; do
        offer=${offer%%$'\t'*}
        offer=${offer#"$kept"}
        if [[ $quote == "'" ]]; then
          offer=${offer//\'/\'\\\'\'}
        elif [[ -z $quote && -n $offer ]]; then
          printf -v offer %q "$offer"
        fi
        COMPREPLY+=("$offer")
      done
      ;;
  esac
}
complete -F _proctor proctor
)script";

constexpr std::string_view k_zsh_completion = R"script(#compdef proctor
_proctor() {
  local -a typed answer offers
  local offer
  typed=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
  typed=("${(@)typed/#\~\//$HOME/}")
  answer=("${(@f)$("$typed[1]" __complete "${(@)typed[2,-1]}" 2>/dev/null)}")
  case $answer[1] in
    files) compset -P '--*='; _files ;;
    folders) compset -P '--*='; _files -/ ;;
    words)
      for offer in "${(@)answer[2,-1]}"; do
        offer=${${${offer//\\/\\\\}//:/\\:}%$'\t'}
        offers+=("${offer/$'\t'/:}")
      done
      _describe proctor offers
      ;;
  esac
}
# Loaded from fpath, this file is the function's body; sourced, it has to register the function.
if [[ $funcstack[1] == _proctor ]]; then _proctor "$@"; else compdef _proctor proctor; fi
)script";

constexpr std::string_view k_fish_completion = R"script(# Completion of proctor for fish.
function __proctor_answer
    set -l words (commandline -opc | string replace -r '^~/' $HOME/)
    set -l typed (commandline -ct | string unescape)
    $words[1] __complete $words[2..-1] "$typed" 2>/dev/null
end

function __proctor_offers
    set -l answer (__proctor_answer)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..-1]
        case files
            # A command that has no completions gets fish's own for files.
            complete -C "__proctor_files "(commandline -ct)
        case folders
            __fish_complete_directories (commandline -ct) ''
    end
end

complete -c proctor -f -a '(__proctor_offers)'
)script";

}  // namespace

ExitCode completion_command(const CompletionArguments& arguments, const Invocation& /*invocation*/) {
  const std::map<std::string, std::string_view> scripts{
      {"bash", k_bash_completion}, {"zsh", k_zsh_completion}, {"fish", k_fish_completion}};
  const auto script = scripts.find(*arguments.shell);
  if (script == scripts.end()) {
    return report_usage_error("there is no completion for '" + *arguments.shell +
                              "'; choose bash, zsh or fish");
  }
  print_data(script->second);
  return ExitCode::ok;
}

}  // namespace proctor
