#!/usr/bin/env bash
# Fuzzes one target of tests/fuzz for $FUZZ_SECONDS, or until its first finding:
#   tools/fuzz.sh FUZZER FOLDER TARGET
# The folder gets grown/TARGET, which the next run goes on from, logs/ and findings/.
set -euo pipefail
fuzzer=$1 folder=$2 target=$3
corpus=$(dirname "$0")/../tests/fuzz/corpus/$target
log=$folder/logs/$target.log
mkdir -p "$folder"/{grown,findings}/"$target" "$folder/logs"

# The targets that write files are much faster in memory.
[[ -w /dev/shm ]] && export TMPDIR=/dev/shm
# Recording where each block was allocated takes a quarter of the time.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1
if KERNFIT_FUZZ=$target "$fuzzer" -entropic=0 \
  -max_total_time="${FUZZ_SECONDS:-600}" -timeout=25 -malloc_limit_mb=1024 -rss_limit_mb=2048 \
  -print_final_stats=1 -artifact_prefix="$folder/findings/$target/" \
  "$folder/grown/$target" "$corpus" >"$log" 2>&1; then
  echo "$target: $(grep '^Done' "$log"), no finding"
else
  echo "$target: a finding; see $log" && exit 1
fi
