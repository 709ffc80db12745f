#pragma once

#include <string>
#include <string_view>

namespace proctor {

// Says which CTest tests may rely on others, through a fixture or DEPENDS. A fingerprint is needed before the
// project is configured, so this goes by the text of CMake files, and may take a test for tied that is not.
class CtestTies {
 public:
  // The other tests on which a result may depend.
  enum class Reach {
    none,
    providers,  // set-ups, clean-ups, and tests that DEPENDS names
    all_tied,   // a clean-up also follows the tests that require its fixture
  };

  void read(std::string_view cmake_file);

  // An entry that is no single name may hold any test.
  Reach reach_of(const std::string& entry) const;
  bool is_within(Reach reach, const std::string& entry) const;

 private:
  // The commands that give tests one role.
  struct Role {
    std::string commands;
    bool may_name_any = false;

    void add(std::string_view command, bool lists_names);
    bool may_have(const std::string& entry) const;
  };

  void read_command(std::string_view name, std::string_view command);

  Role m_providers;
  Role m_users;
  Role m_cleaners;
};

}  // namespace proctor
