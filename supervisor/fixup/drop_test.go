package fixup

import (
	"slices"
	"strings"
	"testing"
)

func TestMatchPaths(t *testing.T) {
	touched := []string{"web/a", "web/b", "web/b", "website", "caf\xe9", "x\xfe", "x\xff"}
	for given, want := range map[string][]string{"web": {"web/a", "web/b"}, "website": {"website"}, "caf\uFFFD": {"caf\xe9"}, "x\xfe": {"x\xfe"}} {
		if got, err := matchPaths("api", touched, given); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q matches %q (%v), want %q", given, got, err, want)
		}
	}
	for given, words := range map[string]string{"we": "has not touched", "x\uFFFD": "could be"} {
		if _, err := matchPaths("api", touched, given); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gives %v, want %q", given, err, words)
		}
	}
}
