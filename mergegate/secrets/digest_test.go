package secrets

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestADigestFindsItsValueAnywhereAndDoesNotHoldIt(t *testing.T) {
	known := Known{"correct-horse": "A_TOKEN", "two\nlines é": "B_KEY"}
	stored, _ := json.Marshal(Digests{}.With(known).With(known))
	var digests Digests
	if err := json.Unmarshal(stored, &digests); err != nil || len(digests) != 2 || strings.Contains(string(stored), "horse") {
		t.Fatalf("stored %s: %v", stored, err)
	}
	for _, text := range []string{
		"", "correct-hors", "correct-horse", "a correct-horse", "correct-horse, correct-horse.", random(alnum, 200_000) + "two\nlines é",
	} {
		if got := digests.Mask(text); got != known.Mask(text) {
			t.Errorf("%.40q became %.40q", text, got)
		}
	}
	if left := digests.Without(Known{"correct-horse": "OTHER"}); len(left) != 1 || left[0].Name != "B_KEY" {
		t.Errorf("left %v", left)
	}
}
