#pragma once

#include <string>

#include "report/html/path_mask.hpp"
#include "server/state/server_config.hpp"
#include "server/web/http_server.hpp"

namespace proctor {

// The paths that tell how the server's machine is laid out, both as written and with their links resolved.
PrivatePaths private_paths_of(const ServerConfig& config, const std::string& config_file);

// Hides the server's paths in JSON and in a log, as `render_page` does in a page. In JSON, the path of a log
// or an artifact becomes its address.
WebResponse without_private_paths(WebResponse response, const ServerConfig& config);

}  // namespace proctor
