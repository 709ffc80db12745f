#include "report/html/notice_html.hpp"

#include "report/html/frame.hpp"

namespace proctor {

extern const std::string_view k_notice_html;

std::string notice_html(const std::string& heading, const std::string& explanation,
                        const Navigation& navigation) {
  return render_page(
      {heading, navigation, k_notice_html, {{"heading", heading}, {"explanation", explanation}}});
}

}  // namespace proctor
