package terminal

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestARowIsTheSameAsADraftAndInCells(t *testing.T) {
	t.Parallel()
	edits := []string{
		"a", "some words ", "  ", "世界", "─│", "🙂", "e\u0301", "\r", "\r\n", "\r\n", "\t", "\b", "\x1bM", "\x1b7", "\x1b8", "\x1b(0q\x1b(B",
		"\x1b[m", "\x1b[m", "\x1b[1m", "\x1b[32m", "\x1b[44m", "\x1b[3C", "\x1b[A", "\x1b[12G",
		"\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[4X", "\x1b[P", "\x1b[2@", "\x1b[L", "\x1b[M", "\x1b[2;3r", "\x1b[r",
	}
	random, size := rand.New(rand.NewPCG(1, 2)), Size{Cols: 13, Rows: 4}
	drafts, cells := fed(size, ""), fed(size, "")
	for range 300 {
		output := "\x1bc\x1b[3J"
		drafts.Feed([]byte(output))
		cells.Feed([]byte(output))
		for range 40 {
			for y := range size.Rows {
				cells.toCells(y)
			}
			edit := edits[random.IntN(len(edits))]
			drafts.Feed([]byte(edit))
			cells.Feed([]byte(edit))
			output += edit
			got, want := slices.Concat(drafts.history.lines, drafts.picture().lines), slices.Concat(cells.history.lines, cells.picture().lines)
			if !slices.Equal(got, want) {
				t.Fatalf("after %q:\ndrafts %#v\ncells  %#v", output, got, want)
			}
		}
	}
}
