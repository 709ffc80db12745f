#include "options/option.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {

Option switch_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) -> Result<> {
            target = true;
            return {};
          }};
}

Option text_option(std::string names, std::string value, std::string help,
                   std::optional<std::string>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) -> Result<> {
            if (trim(text).empty()) {
              return fail(ErrorKind::invalid_input, "has an empty value");
            }
            if (target && *target != text) {
              return fail(ErrorKind::invalid_input, "is given twice; keep one");
            }
            target = text;
            return {};
          }};
}

Option list_option(std::string names, std::string value, std::string help, std::vector<std::string>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) -> Result<> {
            target.emplace_back(trim(text));
            return {};
          }};
}

Option count_option(std::string names, std::string help, int most, std::optional<int>& target) {
  return {std::move(names), "N", std::move(help), [&target, most](const std::string& text) -> Result<> {
            const auto count = parse_integer(trim(text));
            if (!count || *count < 1 || *count > most) {
              std::string limit = std::to_string(most);
              for (size_t end = limit.size(); end > 3; end -= 3) {
                limit.insert(end - 3, ",");
              }
              return fail(
                  ErrorKind::invalid_input,
                  fmt::format("takes a whole number from 1 to the limit of {}, not '{}'", limit, text));
            }
            target = static_cast<int>(*count);
            return {};
          }};
}

}  // namespace proctor
