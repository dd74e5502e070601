# Sourced by the other scripts: where the checkout and its tools are.

set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${KONFIG_TOOLS_DIR:-$checkout/.tools}
export PATH="$tools/bin:$PATH:/usr/sbin"

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "$*"
  exit 1
}

# Runs cargo with the given arguments while the tools named in $1 download. Its status is that of cargo: whoever needs
# a tool that did not arrive says so.
cargo_while_fetching() {
  local wanted=$1 status=0
  shift
  # The OpenSSL that is compiled into konfig needs these two.
  "$checkout/scripts/tools" perl make
  # shellcheck disable=SC2086
  "$checkout/scripts/tools" $wanted &
  local fetching=$!
  cargo "$@" --locked || status=$?
  wait "$fetching" || true
  return "$status"
}
