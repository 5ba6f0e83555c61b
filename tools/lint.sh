#!/usr/bin/env bash
# Checks the format and lint of all code. With --fix it only formats, in place.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install_packages.sh lint
python_tools=build/lint-venv
[[ -x $python_tools/bin/pip ]] || python3 -m venv "$python_tools"
"$python_tools/bin/pip" install --quiet --disable-pip-version-check -r tools/lint-requirements.txt

mapfile -t sources < <(find src tests tools examples -name '*.cc' -o -name '*.c' -o -name '*.h' -o -name '*.cu')
if [[ ${1:-} == --fix ]]; then
  clang-format -i "${sources[@]}"
  "$python_tools/bin/ruff" format .
  exit
fi

clang-format --dry-run --Werror "${sources[@]}"
"$python_tools/bin/ruff" format --check .
"$python_tools/bin/ruff" check .
"$python_tools/bin/mypy" --strict tools packaging python/kernfit

# clang-tidy spends most of its time on the standard headers, so it takes each layer as one file, as
# the sanitized build does. Its analyser looks into included sources only under this name.
units=()
while read -r unity; do
  units+=("$(dirname "$unity")/UnifiedSource_$(basename "$unity")")
  sed -n 's|^#include .*|& // NOLINT(bugprone-suspicious-include)|p' "$unity" >"${units[-1]}"
done < <(find build/sanitize -name 'unity_*.c' -o -name 'unity_*.cxx')

# The analyser's default depth would take several times as long.
ls -S "${units[@]}" | xargs -P "$(nproc)" -n 1 clang-tidy -p build/sanitize --quiet \
  --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=10000} \
  2> >(grep -v 'warnings\? generated' >&2)
