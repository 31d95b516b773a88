#!/bin/sh
for library in lib/*.sh; do . "./$library"; done
failures=0

# expect WANT COMMAND...
expect() {
	want=$1
	shift
	if got=$("$@") && [ "$got" = "$want" ]; then
		echo "ok    $*"
	else
		echo "FAIL  $*: got $got, want $want"
		failures=$((failures + 1))
	fi
}

for suite in test/*_test.sh; do . "./$suite"; done
echo "$failures failed"
[ "$failures" -eq 0 ]
