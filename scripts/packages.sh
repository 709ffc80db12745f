# shellcheck shell=bash disable=SC2034
# The Debian packages that each ./dev command needs, and how to get them. Source this file.

# "a|b" is satisfied by either package. If neither is installed, the first that the distribution has is taken.
build_packages=(
  g++ cmake ninja-build ccache git catch2 libcli11-dev 'libcurl4-openssl-dev|libcurl4-gnutls-dev'
  libexpected-dev libfmt-dev libpugixml-dev libsqlite3-dev libssl-dev libyaml-cpp-dev nlohmann-json3-dev
  libcmark-gfm-dev libkainjow-mustache-dev libmicrohttpd-dev libutfcpp-dev libzstd-dev nettle-dev
  libseccomp-dev 'pkgconf|pkg-config'
)
packaging_packages=(dpkg-dev file)
test_packages=(
  libgtest-dev librapidcheck-dev python3-pytest python3-pytest-xdist python3-jsonschema python3-yaml
  python3-pytest-cov python3-pytest-rerunfailures python3-pytest-timeout fish groff-base zsh
  bubblewrap git-lfs "${packaging_packages[@]}"
)
lint_packages=(
  'clang-format-16|clang-format-17|clang-format-18|clang-format-19'
  'clang-tidy-16|clang-tidy-17|clang-tidy-18|clang-tidy-19' shellcheck flake8 mypy
)
slurm_packages=(munge slurm-client slurmctld slurmd slurmdbd mariadb-server-core mariadb-client-core openssh-server)
kubernetes_packages=(iproute2 openssl)
browser_packages=(chromium chromium-driver python3-selenium)
bench_packages=(python3-networkx python3-yaml time)

is_installed() {
  local name
  for name in ${1//|/ }; do
    if [[ $(dpkg-query -W -f ' ${db:Status-Status}' "$name" 2>/dev/null) == *' installed'* ]]; then return 0; fi
  done
  return 1
}

first_available() {
  local name
  for name in ${1//|/ }; do
    if apt-cache show "$name" >/dev/null 2>&1; then break; fi
  done
  echo "$name"
}

need_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    if [[ ! -f build/build.ninja || $* != "${build_packages[*]}" ]]; then
      echo "dev: this is not Debian or Ubuntu; make sure that you have the equivalents of: ${*%%|*}" >&2
    fi
    return
  fi
  local package missing=() chosen=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return; fi
  echo "dev: installing ${missing[*]%%|*}" >&2
  if ((EUID != 0)); then as_root=(sudo); fi
  # The update fails if one source is unreachable, but the others may have all the packages.
  "${as_root[@]}" apt-get update -qq >&2 || true
  for package in "${missing[@]}"; do chosen+=("$(first_available "$package")"); done
  if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${chosen[@]}" >/dev/null; then
    echo "dev: that failed; as root, run: apt-get install ${chosen[*]}" >&2
    exit 1
  fi
}

# Debian has no Gitea. If none can be installed, the forge tests report that themselves.
provide_gitea() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/proctor-gitea
  if command -v gitea >/dev/null; then return; fi
  if [[ ! -x $prefix/bin/gitea ]] && command -v micromamba >/dev/null; then
    echo "dev: installing gitea from conda-forge into $prefix" >&2
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge gitea >&2
  fi
  PATH=$PATH:$prefix/bin
}

# Debian has no Kubernetes server. Its container runtime is only unpacked, so that no service starts. If the cluster
# cannot be had, its tests report that themselves.
provide_kubernetes() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/proctor-kubernetes download package
  if ((EUID != 0)) || ! command -v micromamba >/dev/null || ! command -v apt-get >/dev/null; then return; fi
  need_packages "${kubernetes_packages[@]}"
  if [[ ! -x $prefix/conda/bin/kubelet ]]; then
    echo "dev: installing Kubernetes from conda-forge into $prefix" >&2
    micromamba create -y -q -p "$prefix/conda" --override-channels -c conda-forge \
      kubernetes-{server,node,client}=1.34 etcd >&2
  fi
  if [[ ! -d $prefix/deb ]]; then
    download=$(mktemp -d "$prefix/download.XXXXXX")
    apt-get update -qq >&2 || true
    (cd "$download" && apt-get download -qq busybox-static containerd containernetworking-plugins runc >&2)
    for package in "$download"/*.deb; do dpkg-deb --extract "$package" "$download/deb"; done
    mv "$download/deb" "$prefix/deb"
    rm -r "$download"
  fi
}

# Debian's modules belong to the system's Python, which need not be the first on PATH.
python_with() {
  local python
  for python in /usr/bin/python3 python3; do
    if "$python" -c "import $1" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "dev: no Python here has the module $1" >&2
  return 1
}
