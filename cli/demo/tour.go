package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"sluice/fault"
)

// story is the demo by commands. A line is a comment or a command; "!" marks a
// command that the gate is to refuse.
const story = `# There is no terminal here for the dashboard, so this is the demo by commands.
# The agents are scripted. The repository, its tests, the supervisor and the gate are real.
up --yes
# discount finishes cleanly. Landing it starts docs, the second wave.
wait discount --state ready
merge discount --yes
# tidy goes in circles. A stop ends its processes and keeps its work.
stop tidy
# receipt changed a file that belongs to tax.
wait receipt --state blocked
! gate receipt
drop receipt lib/money.sh
# tax broke a test. Its handoff was sent back, and it failed again.
wait tax --state blocked
! gate tax
send tax "Run the tests first."
resume tidy
# The rest land in order, each judged on top of the ones before.
wait receipt --state ready
wait tax --state ready
wait tidy --state ready
wait docs --state ready
merge receipt tax tidy docs --yes
ls`

func tour(ctx context.Context, out io.Writer) error {
	for line := range strings.SplitSeq(story, "\n") {
		if strings.HasPrefix(line, "#") {
			fmt.Fprintf(out, "\n%s\n", line)
			continue
		}
		line, refused := strings.CutPrefix(line, "! ")
		fmt.Fprintf(out, "$ sluice %s\n", line)
		args, err := shell.Fields(line, nil)
		if err != nil {
			return err
		}
		err = sluice(ctx, out, args...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && refused && exit.ExitCode() == int(fault.Refused) {
			continue
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "$ git log --oneline")
	return run(ctx, out, "git", "log", "--oneline")
}
