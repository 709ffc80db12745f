# shellcheck shell=bash
# For sourcing.

# configure FOLDER [CMAKE ARGUMENTS]
# Configures a build folder, unless that was last done with the same arguments and the same installed packages.
# CMake leaves out the targets whose packages it does not find, and does not look for them again by itself.
configure() {
  local folder=$1 state
  shift
  state=$({
    echo "$*"
    # Without dpkg, nothing shows that a package has come, so the folder is configured every time.
    dpkg-query -W 2>/dev/null || echo "$RANDOM$RANDOM"
  } | cksum)
  if [[ ! -f $folder/build.ninja || $(cat "$folder/.configured" 2>/dev/null) != "$state" ]]; then
    cmake -S . -B "$folder" -G Ninja --log-level=NOTICE "$@" >&2
    echo "$state" >"$folder/.configured"
  fi
}
