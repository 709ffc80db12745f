#pragma once

#include <string>

#include "report/html/links.hpp"

namespace proctor {

// Returns a page that only says something, such as that there is no such run.
std::string notice_html(const std::string& heading, const std::string& explanation,
                        const Navigation& navigation);

}  // namespace proctor
