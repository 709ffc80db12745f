#include "server/waivers/proposal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "server/queue/run_comment.hpp"
#include "server/waivers/edit_checkout.hpp"
#include "server/waivers/own_pulls.hpp"
#include "server/waivers/proposal_text.hpp"

namespace proctor {
namespace {

using Proposed = ForgeResult<ProposalOutcome>;

// If a branch's name is taken, a number is added to it.
constexpr int k_most_branch_names = 9;
constexpr size_t k_error_bytes = 2000;

ProposalOutcome blocked(const std::string& markdown) {
  return {ProposalOutcome::Kind::blocked, "No pull request was opened or changed. " + markdown};
}

// Git has no exit code for a refusal.
bool is_push_refusal(const Error& error) {
  return std::ranges::any_of(
      std::array{"returned error: 403", "Authentication failed", "terminal prompts disabled", "denied",
                 "[remote rejected]", "read only", "read-only"},
      [&](const char* words) { return contains(error.message, words); });
}

Proposed explain_forge_error(const ForgeError& error) {
  if (error.transient || (error.status != 403 && error.status != 404)) {
    return tl::unexpected(error);
  }
  return blocked(
      "The bot may not open or edit pull requests. The server's operator must give its token write access "
      "to pull requests.\n\n" +
      code_block(error.message, k_error_bytes));
}

class Proposal {
 public:
  Proposal(const Bot& bot, const Repository& repository, const ClaimedWaiverRequest& claimed,
           const EditCheckout& checkout, const std::vector<CurrentFailure>& failures,
           std::vector<PullRequest> pulls)
      : m_bot(bot),
        m_repository(repository),
        m_request(claimed.request),
        m_is_repeated(claimed.tries > 1),
        m_checkout(checkout),
        m_edit(checkout.project(), checkout.catalog(), m_request, failures, bot.clock),
        m_pulls(std::move(pulls)) {
    std::erase_if(m_pulls, [](const PullRequest& pull) {
      return pull.from_fork || !pull.source_branch.starts_with(k_bot_branch_prefix);
    });
  }

  Proposed carry_out() const {
    const auto edit = m_edit.apply();
    if (!edit && !is_verification()) {
      return ProposalOutcome{.text = "No pull request was opened.\n\n" + edit.error().reason};
    }
    const std::string name = proposal_branch(m_request, edit.value_or(EditSummary{}));
    const auto open = std::ranges::find_if(m_pulls, [&](const PullRequest& pull) {
      return pull.source_branch.starts_with(name) && pull.branch == m_request.branch;
    });
    if (open != m_pulls.end()) {
      return update(*open, edit ? &*edit : nullptr);
    }
    if (!edit) {
      return ProposalOutcome{.text = edit.error().reason};
    }
    if (const PullRequest* other = find_covering(*edit)) {
      return update(*other, &*edit);
    }
    return open_new(name, *edit);
  }

 private:
  bool is_verification() const { return m_request.kind == WaiverRequestKind::remove_verified; }
  Thread thread_of(const PullRequest& pull) const { return {m_repository.name, pull.number}; }

  // Finds a pull request that waives these tests along with others.
  const PullRequest* find_covering(const EditSummary& edit) const {
    const auto covers = [&](const PullRequest& pull) {
      const std::string head = m_request.adds() && pull.branch == m_request.branch
                                   ? m_checkout.head_of(pull.source_branch).value_or("")
                                   : "";
      if (head.empty()) {
        return false;
      }
      const auto added = m_checkout.waivers_added_by(head);
      return std::ranges::all_of(edit.added, [&](const Waiver& wanted) {
        return std::ranges::count(added, wanted.name(), &Waiver::name) > 0;
      });
    };
    const auto found = std::ranges::find_if(m_pulls, covers);
    return found == m_pulls.end() ? nullptr : &*found;
  }

  bool may_replace(const std::string& head) const {
    return is_own_commit(m_bot.store, m_repository.name, head, m_request.branch) &&
           m_checkout.adds_one_commit(head);
  }

  // `head` is empty for a branch that does not exist.
  ForgeResult<bool> may_push(const std::string& branch, const std::string& head) const {
    if (branch == m_request.branch || (!head.empty() && !may_replace(head))) {
      return false;
    }
    return m_bot.forge.is_protected(m_repository.name, branch).map(std::logical_not<>());
  }

  // Returns nothing once the commit is on the branch.
  std::optional<Proposed> push(const std::string& commit, const std::string& branch,
                               const std::string& replaced) const {
    remember_own_commit(m_bot.store, m_repository.name, commit, m_request.branch);
    const auto pushed = commit == replaced ? Result<>{} : m_checkout.push(commit, branch, replaced);
    if (pushed) {
      return std::nullopt;
    }
    if (!is_push_refusal(pushed.error())) {
      return git_failure(pushed.error());
    }
    return blocked(fmt::format(
        "The bot may not push its branch. The server's operator must give its token write access to the "
        "repository's contents, and no rule may protect the branches {}.\n\n{}",
        inline_code(std::string(k_bot_branch_prefix) + "*"),
        code_block(pushed.error().message, k_error_bytes)));
  }

  ProposalOutcome proposed(PullRequest pull, const std::string& head, const EditSummary& edit,
                           std::string_view verb) const {
    pull.head = head;
    return {
        ProposalOutcome::Kind::proposed,
        fmt::format("Pull request {} {} this for {}:\n\n{}{}", link_to(pull), verb,
                    inline_code(m_request.branch), describe_lines(edit), describe_diagnostics(edit.warnings)),
        pull};
  }

  Proposed open_from(const std::string& branch, const std::string& replaced, const EditSummary& edit) const {
    const std::string title = proposal_title(m_request, edit);
    const auto commit = m_checkout.commit(title, m_request.requested);
    if (!commit) {
      return git_failure(commit.error());
    }
    if (auto stopped = push(*commit, branch, replaced)) {
      return std::move(*stopped);
    }
    const auto pull = m_bot.forge.open_pull(
        m_repository.name,
        {branch, m_request.branch, title, proposal_description(m_bot.config, m_request, edit)});
    return pull ? proposed(*pull, *commit, edit, "proposes") : explain_forge_error(pull.error());
  }

  Proposed open_new(const std::string& name, const EditSummary& edit) const {
    for (int number = 1; number <= k_most_branch_names; ++number) {
      const std::string branch = number == 1 ? name : fmt::format("{}-{}", name, number);
      if (std::ranges::count(m_pulls, branch, &PullRequest::source_branch) > 0) {
        continue;
      }
      const auto head = m_checkout.head_of(branch);
      const auto is_free = head ? may_push(branch, *head) : git_failure(head.error());
      if (!is_free) {
        return tl::unexpected(is_free.error());
      }
      if (*is_free) {
        return open_from(branch, *head, edit);
      }
    }
    return blocked(
        fmt::format("The branches {} are protected, or have people's commits. Delete one of them.\n",
                    inline_code(name + "*")));
  }

  // The readers of a removal must learn that its tallies are out of date.
  ProposalOutcome leave_alone(const PullRequest& pull, const EditSummary* edit) const {
    const std::string why =
        "Its branch is protected, or has a commit that the bot does not know as its own, so the bot has left "
        "it alone.";
    if (is_verification()) {
      m_bot.store.send(
          m_request.key,
          CommentMessage{thread_of(pull),
                         fmt::format("This pull request does not show {}. {} {}",
                                     link_to_run(m_bot.config, m_request.run), why,
                                     edit == nullptr ? "No waiver passed every time in that run.\n"
                                                     : "Only these passed every time in that run:\n\n" +
                                                           describe_lines(*edit))});
    }
    return {ProposalOutcome::Kind::proposed,
            fmt::format("Pull request {} is already open for this. {}\n", link_to(pull), why)};
  }

  Proposed withdraw(const PullRequest& pull) const {
    m_bot.store.send(
        m_request.key,
        CommentMessage{
            thread_of(pull),
            fmt::format("The bot withdraws this. In {}, none of the tests that are still waived on {} "
                        "passed every time.\n",
                        link_to_run(m_bot.config, m_request.run), inline_code(m_request.branch))});
    const auto closed = m_bot.forge.close_pull(thread_of(pull));
    return closed ? ProposalOutcome{.text = fmt::format("Pull request {} is closed.\n", link_to(pull))}
                  : explain_forge_error(closed.error());
  }

  Proposed update(const PullRequest& pull, const EditSummary* edit) const {
    const auto head = m_checkout.head_of(pull.source_branch);
    const auto is_own = head ? may_push(pull.source_branch, *head) : git_failure(head.error());
    if (!is_own) {
      return tl::unexpected(is_own.error());
    }
    if (!*is_own) {
      return leave_alone(pull, edit);
    }
    if (edit == nullptr) {
      return withdraw(pull);
    }
    const auto whole = m_request.adds() && !head->empty()
                           ? m_edit.keep_lines(m_checkout.waivers_added_by(*head), *edit)
                           : *edit;
    return whole ? replace_head(pull, *head, *whole) : git_failure(whole.error());
  }

  // A head that would merge to the same files stays, along with its status and its approvals.
  Proposed replace_head(const PullRequest& pull, const std::string& head, const EditSummary& edit) const {
    const std::string title = proposal_title(m_request, edit);
    const auto commit = m_checkout.commit(title, m_request.requested);
    if (!commit) {
      return git_failure(commit.error());
    }
    const bool stays = !head.empty() && m_checkout.has_same_effect(head, *commit);
    const std::string& new_head = stays ? head : *commit;
    if (auto stopped = push(new_head, pull.source_branch, head)) {
      return std::move(*stopped);
    }
    // An earlier try may have pushed, and not have come to the description.
    if (!stays || is_verification() || m_is_repeated) {
      const auto edited =
          m_bot.forge.edit_pull(thread_of(pull), title, proposal_description(m_bot.config, m_request, edit));
      if (!edited) {
        return explain_forge_error(edited.error());
      }
      return proposed(pull, new_head, edit, "proposes");
    }
    return proposed(pull, new_head, edit, "already proposes");
  }

  const Bot& m_bot;
  const Repository& m_repository;
  const WaiverRequest& m_request;
  bool m_is_repeated;
  const EditCheckout& m_checkout;
  RequestedEdit m_edit;
  std::vector<PullRequest> m_pulls;  // the open ones from the bot's branches
};

}  // namespace

ForgeResult<ProposalOutcome> propose(const Bot& bot, const GitSources& sources, const Repository& repository,
                                     const ClaimedWaiverRequest& claimed) {
  const WaiverRequest& request = claimed.request;
  auto pulls = bot.forge.open_pulls(repository.name);
  if (!pulls) {
    return tl::unexpected(pulls.error());
  }
  const auto checkout = sources.mirror(repository).and_then([&](Mirror&& mirror) {
    return EditCheckout::make(bot.config, repository, std::move(mirror), request.branch);
  });
  if (!checkout) {
    return checkout.error().kind == ErrorKind::invalid_input
               ? Proposed(blocked("\n\n" + code_block(checkout.error().message, k_error_bytes)))
               : git_failure(checkout.error());
  }
  const auto failures = request.adds()
                            ? current_failures(bot, request, (*checkout)->catalog().config.project.gpu_types)
                            : std::vector<CurrentFailure>{};
  if (!failures) {
    return tl::unexpected(ForgeError{failures.error().message});
  }
  return Proposal(bot, repository, claimed, **checkout, *failures, std::move(*pulls)).carry_out();
}

}  // namespace proctor
