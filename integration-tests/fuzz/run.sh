#!/bin/bash
# Runs one fuzz target: run.sh FOLDER TARGET SECONDS. FOLDER holds odradek-fuzz and its seeds, and
# keeps the corpus, the log and any finding. Prints one line, or the report of a finding.
set -euo pipefail
folder=$1 target=$2 seconds=$3
log=$folder/$target.log

if [[ -z $(ls "$folder/seeds/$target") ]]; then
    echo "fuzz-${target//_/-}: 1 failed, as no test gave it a seed; see FUZZ_SEED_TESTS in mk/fuzz.mk"
    exit 1
fi
mkdir -p "$folder/corpus/$target" "$folder/findings"

TIMEFORMAT='%0R s, %0U+%0S s of CPU'
if spent=$({ time UBSAN_OPTIONS=print_stacktrace=1 "$folder/odradek-fuzz" --target="$target" \
    -max_total_time="$seconds" -max_len=8192 -timeout=120 -print_final_stats=1 -print_funcs=0 \
    -artifact_prefix="$folder/findings/$target-" \
    "$folder/corpus/$target" "$folder/seeds/$target" >"$log" 2>&1; } 2>&1); then
    runs=$(awk '/number_of_executed_units/ { print $2 }' "$log")
    edges=$(awk '$2 == "DONE" { print $4 }' "$log")
    echo "fuzz-${target//_/-}: 1 passed in $spent; $runs inputs reached $edges edges"
else
    grep -av '^#[0-9]*[[:space:]]' "$log" | cut -c -200 | tail -n 80
    echo "To repeat it: $folder/odradek-fuzz --target=$target FILE"
    echo "fuzz-${target//_/-}: 1 failed"
    exit 1
fi
