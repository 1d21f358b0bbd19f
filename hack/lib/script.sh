# shellcheck shell=bash
# What every script in hack/ starts with: where things are, messages, locks and root.

set -euo pipefail
shopt -s inherit_errexit

CHECKOUT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export CHECKOUT
# One cache serves every checkout of a user.
export TIDEGATE_CACHE=${TIDEGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tidegate}
[[ $PATH == "$TIDEGATE_CACHE/bin:"* ]] || export PATH=$TIDEGATE_CACHE/bin:$PATH:/usr/sbin:/sbin

# The newest release of Gateway API that is tested, and the Go that its modules need.
export GATEWAY_API_VERSION=1.7.1 GATEWAY_API_GO=go1.27.5

say() { echo "==> $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# The chart states the version of everything.
version() { sed -n 's/^appVersion: *//p' "$CHECKOUT/charts/tidegate/Chart.yaml" | tr -d '"'; }

# lock NAME: wait for other runs, and keep them out until this shell or subshell ends.
lock() {
  mkdir -p "$TIDEGATE_CACHE/locks"
  exec 9>"$TIDEGATE_CACHE/locks/$1"
  flock 9
}

# need_root REASON: make sure that as_root works, asking for a password now if it takes one.
need_root() {
  ((EUID != 0)) || return 0
  command -v sudo >/dev/null || die "$1 needs root, and sudo is not installed; run this as root"
  sudo -n true 2>/dev/null && return
  say "$1 needs root; asking sudo"
  sudo -v || die "$1 needs root; run this as a user who may use sudo"
}

# as_root COMMAND...: run with the caller's PATH and settings, which sudo would drop.
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    local name settings=()
    for name in PATH "${!TIDEGATE_@}" "${!ONE_NODE_@}" NODES CLOUD; do
      settings+=("$name=${!name:-}")
    done
    sudo env "${settings[@]}" "$@"
  fi
}
