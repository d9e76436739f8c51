#!/bin/bash
# Runs each make target named, goes on after a failure, and ends with the total of their tests.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

# Prints "passed failed skipped", summed over Check's closing lines and those like pytest's.
count() {
    awk '
        # A suite made of suites ends with its own summary, which alone counts.
        /^(ok|FAILED) +[0-9]+ s  make / { passed = failed = skipped = 0 }
        /^[0-9]+%: Checks: / { passed += $3 - $5 - $7; failed += $5 + $7 }
        /^(=+ |[a-z-]+: )?[0-9]+ (passed|failed|skipped|errors?)([, ]|$)/ {
            for (i = 2; i <= NF; i++) {
                if ($i ~ /^passed/) passed += $(i - 1)
                if ($i ~ /^(failed|error)/) failed += $(i - 1)
                if ($i ~ /^skipped/) skipped += $(i - 1)
            }
        }
        END { print passed + 0, failed + 0, skipped + 0 }' "$output"
}

passed=0 failed=0 skipped=0 summary=
for suite in "$@"; do
    echo "== make $suite"
    began=$SECONDS
    # shellcheck disable=SC2086 # A suite may carry variables: "test-unit SANITIZE=1".
    "${MAKE:-make}" --keep-going $suite 2>&1 | tee "$output"
    status=$?
    read -r suite_passed suite_failed suite_skipped < <(count)
    # A suite that broke without a failing test, in its build for one, still counts.
    ((status == 0 || suite_failed > 0)) || suite_failed=1
    ((passed += suite_passed, failed += suite_failed, skipped += suite_skipped))
    verdict=ok
    ((suite_failed == 0)) || verdict=FAILED
    summary+=$(printf '%-6s %4d s  make %s' "$verdict" $((SECONDS - began)) "$suite")$'\n'
done

printf '\n%s' "$summary"
((skipped == 0)) || echo "Skipped: $skipped"
echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
