package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/fault"
	"sluice/plan"
	"sluice/supervisor/fleet"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func spend(turns int64) fleet.Record {
	return fleet.Record{At: noon, Task: "api", Event: &fleet.Spent{Usage: fleet.Usage{Turns: turns}}}
}

// directory is a state directory.
type stateDir struct {
	*testing.T
	dir string
}

// newStateDir has a task that spent one turn, a checkpoint, and then ten turns more.
func newStateDir(t *testing.T) stateDir {
	f := stateDir{t, t.TempDir()}
	journal, _ := f.open()
	f.check(journal.Append(fleet.Record{At: noon, Event: &fleet.Created{Spec: plan.Task{Name: "api"}}}, spend(1)))
	f.check(journal.Checkpoint(true)())
	f.check(journal.Append(spend(10)))
	return f
}

func (f stateDir) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f stateDir) open() (*Journal, *fleet.Fleet) {
	f.Helper()
	journal, state, err := Open(f.dir)
	f.check(err)
	f.Cleanup(func() { journal.Close() })
	return journal, state
}

func (f stateDir) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	f.check(err)
	return string(data)
}

func (f stateDir) write(name, text string) {
	f.Helper()
	f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

func (f stateDir) wantTurns(want int64) {
	f.Helper()
	if _, state := f.open(); state.Task("api").Usage.Turns != want {
		f.Errorf("the state has %d turns, want %d", state.Task("api").Usage.Turns, want)
	}
}

func TestALineTornAtAnyByteIsDroppedAndWrittenOver(t *testing.T) {
	f := newStateDir(t)
	whole := f.read(journalName)
	next, err := encode([]fleet.Record{spend(1_000_000)})
	f.check(err)
	tails := []string{strings.Repeat("\x00", 4096)} // as after a power cut
	for cut := range next {
		tails = append(tails, string(next[:cut]))
	}
	for _, tail := range tails {
		f.write(journalName, whole+tail)
		journal, _ := f.open()
		f.check(journal.Append(spend(100)))
		f.wantTurns(111)
		if !strings.HasSuffix(f.read(journalName), "\n") {
			t.Fatalf("some of %q is left", tail)
		}
	}
}

func TestWhatCannotBeReadIsRefusedUntouched(t *testing.T) {
	newer := fmt.Sprint(`{"v":`, Format+1)
	for _, c := range []struct {
		name, line, checkpoint, says string
		kind                         fault.Kind
	}{
		{"newer line", newer + `,"at":7,"event":{}}`, "", "Upgrade Sluice", fault.Refused},
		{"newer checkpoint", "", newer + `,"offset":"far","fleet":[]}`, "Upgrade Sluice", fault.Refused},
		{"not JSON", "<<<<<<<", "", "journal.jsonl at byte", fault.Broken},
		{"unknown event", `{"v":1,"event":"teleported","data":{}}`, "", `unknown event "teleported"`, fault.Broken},
		{"unknown task", `{"v":1,"event":"spent","task":"form","data":{}}`, "", `unknown task "form"`, fault.Broken},
		{"no task", `{"v":1,"event":"started","data":{}}`, "", "does not fit", fault.Broken},
		{"nothing to undo", `{"v":1,"event":"undone","task":"api","data":{}}`, "", "does not fit", fault.Broken},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newStateDir(t)
			f.write(journalName, f.read(journalName)+c.line+"\n"+`{"torn`)
			if c.checkpoint != "" {
				f.write(checkpointName, c.checkpoint)
			}
			before := f.read(journalName) + f.read(checkpointName)
			if _, _, err := Open(f.dir); err == nil || fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want an error of kind %d with %q", err, c.kind, c.says)
			}
			if f.read(journalName)+f.read(checkpointName) != before {
				t.Error("the state was changed")
			}
		})
	}
}

func TestAJournalSavedByAnEditorStillOpens(t *testing.T) {
	f := newStateDir(t)
	f.write(journalName, strings.ReplaceAll(f.read(journalName), "\n", "\r\n\r\n"))
	f.wantTurns(11)
}

func TestAStartReadsOnlyWhatFollowsTheCheckpoint(t *testing.T) {
	f := newStateDir(t)
	f.write(journalName, "x"+f.read(journalName)[1:])
	f.wantTurns(11)
}

func TestACheckpointThatDoesNotFitIsIgnored(t *testing.T) {
	for _, checkpoint := range []string{
		"", `{"v":1,"off`, `{"v":1}`,
		`{"v":1,"offset":5,"fleet":{}}`, `{"v":1,"offset":-1,"fleet":{}}`, `{"v":1,"offset":99999,"fleet":{}}`,
	} {
		f := newStateDir(t)
		f.write(checkpointName, checkpoint)
		f.wantTurns(11)
	}
}

func TestACheckpointIsDueOnceTheJournalHasGrown(t *testing.T) {
	f := newStateDir(t)
	journal, _ := f.open()
	if journal.Checkpoint(false) != nil {
		t.Error("one is due after one line")
	}
	f.check(journal.Append(fleet.Record{At: noon, Event: &fleet.Noticed{Text: strings.Repeat("x", checkpointAfter)}}))
	if journal.Checkpoint(false) == nil {
		t.Error("none is due after much")
	}
	if journal.Checkpoint(true) != nil {
		t.Error("one is due with nothing new")
	}
}

func TestWhatIsBufferedGoesFirstAndHoldsBackTheCheckpoint(t *testing.T) {
	f := newStateDir(t)
	journal, _ := f.open()
	journal.Buffer(spend(100))
	if !journal.Behind() || journal.Checkpoint(true) != nil {
		t.Error("a checkpoint would hold more than the journal")
	}

	writable := journal.file
	journal.file = nil
	if journal.Append(spend(5)) == nil || !journal.Behind() {
		t.Error("a write that failed was taken as done")
	}
	journal.file = writable
	f.check(journal.Append(spend(1000)))
	var turns []int64
	_, err := Read(f.dir, 0, func(r fleet.Record) error {
		if spent, ok := r.Event.(*fleet.Spent); ok {
			turns = append(turns, spent.Turns)
		}
		return nil
	})
	if err != nil || journal.Behind() || fmt.Sprint(turns) != "[1 10 100 1000]" {
		t.Errorf("the journal holds %v (%v)", turns, err)
	}
}

// A field that was renamed or removed would otherwise be dropped without a word.
func TestEveryStoredFieldIsStillRead(t *testing.T) {
	for format := 1; format <= Format; format++ {
		f := stateDir{t, fmt.Sprint("../../testdata/state/", format)}
		strictly := func(text string, into any) {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(into); err != nil {
				t.Errorf("%v in %.200s", err, text)
			}
		}
		strictly(f.read(checkpointName), new(checkpoint))
		for text := range strings.Lines(f.read(journalName) + f.read("every-event.jsonl")) {
			var l line
			strictly(text, &l)
			event, err := fleet.Decode(l.Kind, l.Data)
			f.check(err)
			strictly(string(l.Data), event)
		}
	}
}

func TestAStoredCheckpointAgreesWithItsJournal(t *testing.T) {
	for format := 1; format <= Format; format++ {
		f := stateDir{t, t.TempDir()}
		f.check(os.CopyFS(f.dir, os.DirFS(fmt.Sprint("../../testdata/state/", format))))
		journal, resumed := f.open()
		if journal.Upgraded != (format < Format) {
			t.Fatalf("format %d is taken for an older one: %t", format, journal.Upgraded)
		}
		if format == Format && journal.checkpointed == 0 || journal.checkpointed == journal.size {
			t.Fatalf("the checkpoint covers %d bytes of %d, want some of them", journal.checkpointed, journal.size)
		}
		f.check(os.Remove(filepath.Join(f.dir, checkpointName)))
		_, replayed := f.open()
		got, _ := json.Marshal(resumed)
		if want, _ := json.Marshal(replayed); string(got) != string(want) {
			t.Errorf("from the checkpoint:\n%s\nfrom the journal:\n%s", got, want)
		}
	}
}
