#pragma once

// Each run has its own process, which holds no secret and outlives the server. It reads its request from the
// server's store, and writes its verdict there.

#include <optional>
#include <string>
#include <vector>

namespace proctor {

inline constexpr const char* k_run_argument = "__run";
// The process inherits its slot's lock as this descriptor. The lock tells the server that the process is
// alive.
inline constexpr int k_run_lock_fd = 3;
// It also inherits the server's proctor-agent, because an upgrade may have replaced that file.
inline constexpr int k_run_agent_fd = 4;

// The store's keys for the operator's file as the server read it. The file itself may be in the middle of an
// edit.
inline constexpr const char* k_config_text_key = "config-text";
inline constexpr const char* k_config_folder_key = "config-folder";
inline constexpr const char* k_config_path_key = "config-path";
inline constexpr const char* k_template_key_prefix = "template:";  // before a webhook's key

// If the arguments are those with which the server starts a run's process (`__run FOLDER ID`), carries out
// that run and returns the exit code. Otherwise returns nothing.
std::optional<int> run_as_bot_process(const std::vector<std::string>& arguments);

}  // namespace proctor
