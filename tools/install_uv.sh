#!/usr/bin/env bash
# Puts uv into a build folder, where kernfit finds it beside itself.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=${1:?usage: $0 BUILD_FOLDER}
[[ -x $folder/uv ]] && exit
if [[ ! -x build/uv-venv/bin/uv ]]; then
  tools/install_packages.sh venv
  python3 -m venv build/uv-venv
  build/uv-venv/bin/pip install --quiet --disable-pip-version-check --only-binary :all: 'uv>=0.13'
fi
ln -srf build/uv-venv/bin/uv "$folder/uv"
