#include "report/html/run_state_html.hpp"

#include "report/html/frame.hpp"

namespace proctor {

extern const std::string_view k_run_state_html;

std::string run_state_html(const RunStateView& view, const Navigation& navigation) {
  return render_page(
      {view.heading,
       navigation,
       k_run_state_html,
       {{"heading", view.heading}, {"state", badge_view(view.state)}, {"explanation", view.explanation}}});
}

}  // namespace proctor
