#include "record/metric_list.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_metrics_kept_whole = 1000;
constexpr std::string_view k_metric_prefix = "proctor-metric:";
constexpr double k_not_a_number = std::numeric_limits<double>::quiet_NaN();

bool is_lower_value(double value, double than) {
  return std::isfinite(than) && (!std::isfinite(value) || value < than);
}

// Unlike `parse_number`, this reads a value that is too small for a double as 0.
double metric_value(std::string_view word) {
  const std::string text(word);
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return *end == '\0' && std::isfinite(value) ? value : k_not_a_number;
}

}  // namespace

size_t* MetricList::beaten_extreme(Extremes& known, const Metric& metric) const {
  if (is_lower_value(metric.value, m_metrics[known.lowest].value)) {
    return &known.lowest;
  }
  return metric.value > m_metrics[known.highest].value ? &known.highest : nullptr;
}

void MetricList::add(Metric metric) {
  const size_t end = m_metrics.size();
  if (end >= k_metrics_kept_whole) {
    add_if_extreme(std::move(metric));
    return;
  }
  Extremes& known = m_extremes.try_emplace(metric.name, Extremes{end, end}).first->second;
  m_metrics.push_back(std::move(metric));
  if (size_t* beaten = beaten_extreme(known, m_metrics.back())) {
    *beaten = end;
  }
}

void MetricList::add_if_extreme(Metric metric) {
  if (m_extremes.size() >= k_most_names && !m_extremes.contains(metric.name)) {
    metric = {std::string(k_lost_metrics), k_not_a_number};
  }
  const size_t end = m_metrics.size();
  const auto [known, is_new] = m_extremes.try_emplace(metric.name, Extremes{end, end});
  Extremes& extremes = known->second;
  size_t* beaten = is_new ? &extremes.lowest : beaten_extreme(extremes, metric);
  if (beaten == nullptr) {
    return;
  }
  if (*beaten < k_metrics_kept_whole || extremes.lowest == extremes.highest) {
    *beaten = end;
    m_metrics.emplace_back();
  }
  m_metrics[*beaten] = std::move(metric);
}

// A launcher may put a rank before the prefix, and a framework its progress. The lines of two processes may
// also run together. A prefix in quotes is source code.
void MetricList::read_line(std::string_view line) {
  constexpr size_t k_longest_word = 200;
  if (!contains(line, k_metric_prefix)) {
    return;
  }
  const std::string text = replace_all(printable(line), "\t", " ");
  for (size_t at = text.find(k_metric_prefix); at != std::string::npos;) {
    const bool is_quoted = at > 0 && contains("'\"`", text.substr(at - 1, 1));
    const size_t start = at + k_metric_prefix.size();
    at = text.find(k_metric_prefix, start);
    auto words =
        split(std::string_view(text).substr(start, std::min(at, text.find('\n', start)) - start), ' ');
    std::erase(words, "");
    if (!is_quoted && !words.empty()) {
      add({abridged(words[0], k_longest_word), words.size() > 1 ? metric_value(words[1]) : k_not_a_number,
           words.size() > 2 ? abridged(words[2], k_longest_word) : ""});
    }
  }
}

}  // namespace proctor
