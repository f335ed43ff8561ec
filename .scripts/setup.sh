# Sourced by the run scripts. Leaves the shell in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian packages that are missing, after saying which.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | head -1) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  install_missing g++ cmake ninja-build libeigen3-dev libboost-dev libcli11-dev nlohmann-json3-dev libpng-dev zlib1g-dev "$@"
}

# configure DIRECTORY [CMAKE OPTION]...
configure() {
  cmake -S . -B "$@" -G Ninja --log-level=WARNING
}

# Prints one source that holds these programs, each in a namespace, so that they share the library's instantiations.
as_one_file() {
  local program count=0
  grep -hE '^#include ["<]' "$@" | sort -u
  echo '#pragma GCC diagnostic ignored "-Wreturn-type"  // In a namespace, main is an ordinary function.'
  for program in "$@"; do printf 'namespace program_%d {\n#include "%s"\n}\n' $((count++)) "$PWD/$program"; done
}

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
