#include "waivers/junit_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/text.hpp"

namespace proctor {
namespace {

JunitWriter writer_of(pugi::xml_node test) {
  const std::string_view classname = test.attribute("classname").value();
  if (classname == test.parent().attribute("name").value() &&
      !test.child("properties").find_child_by_attribute("name", "outcome").empty()) {
    return JunitWriter::proctor;
  }
  if (test.attribute("status").empty()) {
    return JunitWriter::other;
  }
  if (classname == test.attribute("name").value() && test.attribute("result").empty()) {
    return JunitWriter::ctest;
  }
  return classname == test.parent().attribute("name").value() ? JunitWriter::gtest : JunitWriter::other;
}

// pytest's traceback quotes the test's source, which may mention any error. The real one follows an `E`.
std::string error_lines(const std::string& output) {
  std::string marked;
  for (const std::string_view line : lines(output)) {
    if (line.starts_with("E   ")) {
      marked += std::string(line) + "\n";
    }
  }
  return marked.empty() ? output : marked;
}

// Returns an empty text unless the test's suite has exactly one property of that name.
std::string suite_property(pugi::xml_node test, std::string_view name) {
  std::vector<std::string> values;
  for (const pugi::xml_node property : test.parent().child("properties").children()) {
    if (property.attribute("name").value() == name) {
      values.emplace_back(property.attribute("value").value());
    }
  }
  return values.size() == 1 ? values.front() : "";
}

void add_if_failed(pugi::xml_node test, std::vector<JunitFailure>& failures) {
  JunitFailure failure{writer_of(test), test.parent().attribute("name").value(),
                       test.attribute("classname").value(), test.attribute("name").value()};
  bool failed = std::string_view(test.attribute("status").value()) == "fail";
  std::string details;
  for (const pugi::xml_node child : test.children()) {
    const std::string_view element = child.name();
    // Proctor reports a test that has no result as an error. pytest reports a failed fixture or import so.
    if (element == "failure" || (element == "error" && failure.writer != JunitWriter::proctor)) {
      failed = true;
      const std::string_view message = trim(child.attribute("message").value());
      failure.error += message.empty() ? "" : std::string(message) + "\n";
      details += child.text().empty() ? "" : std::string(child.text().get()) + "\n";
    } else if (element == "system-out" || element == "system-err") {
      failure.output += std::string(child.text().get()) + "\n";
    }
  }
  if (failed) {
    failure.error += error_lines(details.empty() ? failure.output : details);
    failure.output += details;
    if (failure.writer == JunitWriter::proctor) {
      failure.gpu = suite_property(test, "gpu");
      failure.device = suite_property(test, "device");
    }
    failures.push_back(std::move(failure));
  }
}

class FailureFinder final : public pugi::xml_tree_walker {
 public:
  bool for_each(pugi::xml_node& node) override {
    if (std::string_view(node.name()) == "testcase") {
      add_if_failed(node, failures);
    }
    return true;
  }

  std::vector<JunitFailure> failures;
};

}  // namespace

Result<std::vector<JunitFailure>> parse_junit_failures(std::string_view text) {
  pugi::xml_document document;
  const auto parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const auto line = std::ranges::count(text.substr(0, static_cast<size_t>(parsed.offset)), '\n') + 1;
    return fail(ErrorKind::invalid_input,
                fmt::format("its XML breaks off or is damaged at line {} ({}); take a complete report", line,
                            lower(parsed.description())));
  }
  const std::string_view root = document.document_element().name();
  if (root != "testsuites" && root != "testsuite") {
    return fail(
        ErrorKind::invalid_input,
        fmt::format("it starts with <{}>, and a JUnit file starts with <testsuites> or <testsuite>{}",
                    abridged(root, 40), root == "Site" ? "; CTest writes one with --output-junit" : ""));
  }
  FailureFinder finder;
  document.traverse(finder);
  return std::move(finder.failures);
}

}  // namespace proctor
