package holder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"sluice/plain"
	"sluice/safe"
)

// Launcher starts every program that Sluice runs, other than git. Its zero value is ready to use.
type Launcher struct {
	// Lock, if not nil, stays open in each holder until its tree is gone, so that
	// the next supervisor can wait for the programs of one that died.
	Lock *os.File
	// Survivors, if not empty, is the directory in which processes that could not be ended are noted.
	Survivors string
}

// Output is what a command printed, and how it ended.
type Output struct {
	Stdout, Stderr []byte
	Exit           Exit
}

// ErrTooMuchOutput is wrapped by the error for a command that was ended for printing past its limit.
var ErrTooMuchOutput = errors.New("past the limit")

// Output runs a command's whole tree to its end. It ends the tree early, and returns
// the cause, when ctx ends or more than limit bytes come on standard output.
func (l Launcher) Output(ctx context.Context, c Command, limit int) (Output, error) {
	const stderrLimit = 256 << 10
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &limitedBuffer{limit: limit, overflow: func() {
		cancel(fmt.Errorf("its output is %w of %s", ErrTooMuchOutput, plain.Size(limit)))
	}}
	stderr := &limitedBuffer{limit: stderrLimit, overflow: func() {}}
	if c.Stdout = stdout; c.Stderr == nil {
		c.Stderr = stderr
	} else {
		c.Stderr = io.MultiWriter(stderr, c.Stderr)
	}
	tree, err := l.Start(c)
	if err != nil {
		return Output{}, err
	}
	defer safe.OnDone(ctx, "stopping "+c.Argv[0], tree.Stop)()
	exit := tree.Wait()
	return Output{stdout.kept.Bytes(), stderr.kept.Bytes(), exit}, context.Cause(ctx)
}

// limitedBuffer keeps the start of what is written to it.
type limitedBuffer struct {
	kept     bytes.Buffer
	limit    int
	overflow func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	free := b.limit - b.kept.Len()
	b.kept.Write(p[:min(len(p), free)])
	if len(p) > free {
		b.overflow()
	}
	return len(p), nil
}
