#!/usr/bin/env bash
# Unpacks the distribution's source of a package, with its security patches, into a new folder.
# apt checks the signatures. Its lists go into a private folder, so this needs no root and leaves
# the machine's own settings alone.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 PACKAGE FOLDER" >&2 && exit 2; }
package=$1
folder=$(realpath -m "$2")
[[ -d $folder ]] && exit
for tool in apt-get dpkg-source; do
  command -v $tool >/dev/null || { echo "$0 needs $tool, as on Debian and Ubuntu" >&2 && exit 1; }
done

mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{sources,lists/partial,cache}

for list in /etc/apt/sources.list /etc/apt/sources.list.d/{debian,ubuntu}.sources; do
  [[ -f $list ]] || continue
  sed -E '/^deb-src/d; s/^deb\b/deb-src/; s/^Types:.*/Types: deb-src/' "$list" >"$work/sources/${list##*/}"
done

private_apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources"
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
cd "$work"
"${private_apt[@]}" update
"${private_apt[@]}" source --download-only "$package"
dpkg-source --no-check --no-copy -x ./*.dsc unpacked >/dev/null
mv -T unpacked "$folder"
