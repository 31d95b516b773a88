package mergegate

import (
	"strings"
	"testing"
)

func TestExcerptKeepsTheFirstFailureAndTheEnd(t *testing.T) {
	for output, want := range map[string]string{
		"a b c":                             "a b c",
		"1 2 3 4 5 6 7 8 9 10 11":           "3 4 5 6 7 8 9 10 11",
		"1 2 3 4 5 6 7 8 9 FAIL 11":         "3 4 5 6 7 8 9 FAIL 11",
		"1 2 3 4 FAIL 6 7 8 9 10 11 12 end": "2 3 4 FAIL 6 7 … 12 end",
	} {
		run := Run{Output: strings.ReplaceAll(output, " ", "\n") + "\n"}
		if got := strings.Join(run.Excerpt(9), " "); got != want {
			t.Errorf("%s: got %q, want %q", output, got, want)
		}
	}
}
