# shellcheck shell=bash
# Configures CMake build folders for ./dev and the scripts. Source this file.

# configure FOLDER [CMAKE ARGUMENTS]
# Configures a build folder, unless that was last done with the same arguments and the same installed packages.
# CMake leaves out the targets whose packages it does not find, and does not look for them again by itself.
configure() {
  local folder=$1 state
  shift
  state=$({
    echo "$*"
    # Without dpkg, a newly installed package cannot be detected, so the folder is always configured.
    dpkg-query -W 2>/dev/null || echo "$RANDOM$RANDOM"
  } | cksum)
  if [[ ! -f $folder/build.ninja || $(cat "$folder/.configured" 2>/dev/null) != "$state" ]]; then
    cmake -S . -B "$folder" -G Ninja --log-level=NOTICE "$@" >&2
    echo "$state" >"$folder/.configured"
  fi
}
