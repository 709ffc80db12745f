#pragma once

// Finds the values of secrets in text, and replaces them.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace proctor {

inline constexpr std::string_view k_masked = "***";

// The names of variables with their values. A name may have several values.
using SecretValues = std::multimap<std::string, std::string>;

class SecretMask {
 public:
  SecretMask() = default;
  explicit SecretMask(const SecretValues& secrets);

  bool empty() const { return m_forms.empty(); }

  // Replaces each value by `k_masked`, whether it is written plainly or escaped. A part of a value is
  // replaced too if it is long, or if it is what remains after the text was shortened.
  std::string apply(std::string_view text) const;
  // For text that arrives in pieces. Removes from `pending` what no later piece can turn into a secret, and
  // returns it masked.
  std::string take_settled(std::string& pending) const;

  // For ids, which must stay distinct. Replaces each whole value by its variable's name, as in "{HF_TOKEN}".
  std::string with_names(std::string_view id) const;
  // The reverse of `with_names`.
  std::string with_values(std::string id) const;

 private:
  // One way in which a value is written.
  struct Form {
    std::string text;
    std::string label;
    bool opaque = false;  // it has no words or separators, so a long part of it occurs in no other text
  };
  // Four bytes of a form.
  struct Piece {
    std::uint32_t bytes = 0;
    size_t form = 0;
    size_t offset = 0;
  };
  // A part of the text that equals a part of a form, and cannot be made longer.
  struct Match {
    size_t begin = 0;
    size_t end = 0;
    const Form* form = nullptr;
    size_t offset = 0;  // within the form

    bool reaches_end() const { return offset + end - begin == form->text.size(); }
  };
  using Span = std::pair<size_t, size_t>;

  // In the order of their beginnings.
  std::vector<Match> matches(std::string_view text) const;
  // Spans that overlap are joined.
  static std::vector<Span> secret_spans(std::string_view text, const std::vector<Match>& found);
  size_t unsettled_from(std::string_view text, const std::vector<Match>& found) const;

  std::vector<Form> m_forms;
  std::vector<Piece> m_pieces;             // sorted by their bytes
  std::vector<std::uint8_t> m_has_pieces;  // by a hash of the bytes, so that most positions need no search
};

}  // namespace proctor
