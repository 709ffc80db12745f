#include "executor/kubernetes/pod_merge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "executor/kubernetes/pod_manifest.hpp"

namespace proctor {
namespace {

bool is_same_item(const Json& a, const Json& b) {
  const char* key = a.contains("mountPath") ? "mountPath" : "name";
  return a.contains(key) && b.contains(key) && a[key] == b[key];
}

void merge_value(Json& into, const Json& added);

void merge_list(Json& into, const Json& added) {
  for (const Json& item : added.get_ref<const Json::array_t&>()) {
    const auto same = std::ranges::find_if(into, [&](const Json& old) { return is_same_item(old, item); });
    if (same != into.end()) {
      *same = item;
    } else {
      into.push_back(item);
    }
  }
}

void merge_containers(Json& into, const Json& added) {
  for (const Json& container : added.get_ref<const Json::array_t&>()) {
    if (container.contains("image") && container.value("name", "") != k_tests_container) {
      into.push_back(container);
    } else {
      merge_value(into[0], container);
      into[0]["name"] = k_tests_container;
    }
  }
}

void merge_value(Json& into, const Json& added) {
  if (into.is_array()) {
    merge_list(into, added);
  } else if (into.is_object()) {
    for (const auto& [key, value] : added.get_ref<const Json::object_t&>()) {
      if (!value.is_null()) {
        (key == "containers" ? merge_containers : merge_value)(into[key], value);
      }
    }
  } else {
    into = added;
  }
}

}  // namespace

Result<> merge_into_pod(Json& pod, const std::string& setting) {
  const Json added = parse_json(setting).value_or(Json());
  for (const auto& [key, value] : added.get_ref<const Json::object_t&>()) {
    if (!pod.contains(key)) {
      const char* parent = key == "labels" || key == "annotations" ? "metadata" : "spec";
      return fail(ErrorKind::invalid_input,
                  fmt::format("a pod has no key '{0}'; write kubernetes.pod.{1}.{0}", key, parent));
    }
  }
  merge_value(pod, added);
  if (pod["metadata"].contains("namespace")) {
    return fail(ErrorKind::invalid_input,
                "kubernetes.pod cannot choose the namespace; write kubernetes.namespace");
  }
  return {};
}

}  // namespace proctor
