#pragma once

// A test's name in the quotes `$'...'`, for a name that the waive file's grammar cannot carry as it is.
// Inside the quotes, `\xNN` stands for a byte, and `\\` and `\'` for their second character, as in bash.

#include <optional>
#include <string>
#include <string_view>

namespace proctor {

// The result holds nothing that TensorRT-LLM's parser takes for a marker, a comment or a template.
std::string quote_name(std::string_view name);
// Returns nothing if the text is not a quoted name.
std::optional<std::string> unquote_name(std::string_view text);

}  // namespace proctor
