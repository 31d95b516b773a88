package holder

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestABatchCommandGetsALongerTimeSliceAndKeepsItsPriority(t *testing.T) {
	var attrs [2]*unix.SchedAttr
	for i, batch := range []bool{false, true} {
		tree, err := Launcher{}.Start(Command{Argv: []string{"sleep", "60"}, Env: []string{"PATH=" + os.Getenv("PATH")}, Batch: batch})
		if err != nil {
			t.Fatal(err)
		}
		attrs[i], err = unix.SchedGetAttr(tree.Pid(), 0)
		tree.Stop()
		if tree.Wait(); err != nil || attrs[i].Runtime == 0 {
			t.Skip("this kernel has no time slice for each process")
		}
	}
	if plain, batch := attrs[0], attrs[1]; batch.Runtime != uint64(batchSlice) || batch.Nice != plain.Nice || batch.Policy != plain.Policy {
		t.Errorf("got %+v, and %+v without Batch", batch, plain)
	}
}
