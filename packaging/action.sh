#!/usr/bin/env bash
# The steps of action.yml. Inputs arrive as variables, so none is ever read as shell code.
# shellcheck disable=SC2153
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

refuse() {
  echo "kernfit: $1" >&2
  exit 2
}

# The lines of a text that are not empty, without the blanks around them.
lines_of() {
  sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' <<<"$1"
}

# An action's checkout is no clone, and a branch moves, so the key comes from the files.
locate() {
  local digest
  digest=$(cd "$root" && find . -regextype posix-extended \
    -regex '\./(\.[^/]*|build|dist|tests)|.*/__pycache__' -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
  echo "key=kernfit-$(uname -m)-${digest%% *}" >>"$GITHUB_OUTPUT"
  echo "binary=$RUNNER_TEMP/kernfit-action/kernfit" >>"$GITHUB_OUTPUT"
}

build() {
  mkdir -p "$(dirname "$BINARY")"
  "$root/tools/install_packages.sh" build
  python3 -B "$root/packaging/program.py" "$BINARY"
}

check() {
  local options=() subjects=() line match report status=0
  [[ -f $BINARY && -x $BINARY ]] || refuse "binary: $BINARY is not an executable file"
  [[ $BINARY == /* ]] || BINARY=./$BINARY
  while IFS= read -r line; do options+=(--gpu "$line"); done < <(lines_of "$GPUS")
  [[ -z $DRIVER ]] || options+=(--driver "$DRIVER")
  [[ -z $CONFIG ]] || options+=(--config "$CONFIG")
  case ${STRICT,,} in
    true) options+=(--strict) ;;
    false | "") ;;
    *) refuse "strict: write true or false, not $STRICT" ;;
  esac

  # A pattern that matches nothing is passed on: it is an image or an address, or else an error.
  shopt -s globstar
  local IFS=
  while read -r line; do
    if [[ -e $line ]]; then
      subjects+=("$line")
    else
      for match in $line; do subjects+=("$match"); done
    fi
  done < <(lines_of "$SUBJECTS")
  ((${#subjects[@]})) || refuse "subjects: name something to check"

  report=$(mktemp "$RUNNER_TEMP/kernfit-XXXXXX.json")
  "$BINARY" check "${options[@]}" --format github --report "$report" -- "${subjects[@]}" || status=$?
  if [[ -s $report ]]; then
    echo "report=$report" >>"$GITHUB_OUTPUT"
    "$BINARY" check "${options[@]}" --format markdown -- "${subjects[@]}" \
      >>"$GITHUB_STEP_SUMMARY" 2>/dev/null || true
  fi
  ((status != 3)) || echo "kernfit: no verdict. Are GPUs named, in kernfit.toml or in gpus?" >&2
  exit "$status"
}

case ${1:-} in
  locate) locate ;;
  build) build ;;
  check) check ;;
  *) refuse "usage: $0 locate|build|check" ;;
esac
