#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/marked_line.hpp"
#include "catalog/source.hpp"

namespace proctor {

struct Entry {
  std::string id;       // without markers
  std::string written;  // with markers
  std::optional<Seconds> timeout;
  bool isolated = false;
  std::optional<Marker> marker;
  std::string reason;
  int line = 0;
  std::string comment;                        // the text after the `#` on its line
  std::map<std::string, std::string> launch;  // the `launch` settings of a `case:` item, with defaults
};

struct Bound {
  enum class Kind { gte, gt, lte, lt };
  Kind kind;
  double value;
};

// One line of a block's condition.
struct Clause {
  enum class Kind { term, range, wildcard };
  Kind kind;
  std::string fact;
  std::vector<std::string> values;  // of a term or wildcard
  std::vector<Bound> bounds;        // of a range
  int line = 0;
};

// Returns the clause as a user would write it, such as "system_gpu_count: gte 2, lte 4".
std::string to_string(const Clause& clause);

// Entries that a stage gets if its facts satisfy all the clauses.
struct Block {
  std::vector<Clause> clauses;
  std::vector<Entry> entries;
  int line = 0;
};

// One named list, which TensorRT-LLM calls a context. A .txt list, a plain YAML sequence or a list of
// `case:` items is a single block without clauses.
struct TestList {
  std::string name;
  Location where;
  std::vector<Block> blocks;
};

std::vector<TestList> parse_yaml_lists(const Source& source, Diagnostics& diagnostics);
TestList parse_text_list(const Source& source, std::string name, Diagnostics& diagnostics);

}  // namespace proctor
