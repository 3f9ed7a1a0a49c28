# shellcheck shell=bash
# Directories and messages for ./dev and its commands.

WEFT_BUILD=${WEFT_BUILD:-$WEFT_SOURCE/build}
WEFT_CACHE=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}
[[ $WEFT_BUILD == /* ]] || WEFT_BUILD=$PWD/$WEFT_BUILD
[[ $WEFT_CACHE == /* ]] || WEFT_CACHE=$PWD/$WEFT_CACHE
export WEFT_CACHE

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}
