// Replay puts a repository's last commits through the gate, each as a task on
// its parent, and counts how many the gate stops. Commits that a project
// accepted stand for honest work, so each stop is a false alarm or a close call.
//
//	go run ./tools/replay [-n 100] [-skip 0] [-quick] [-setup COMMAND] -check COMMAND [-check COMMAND]... REPOSITORY
//
// It follows first parents, so a merged pull request is one task. It works in a
// temporary clone, and runs that repository's code as you.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sluice/mergegate"
	"sluice/plan"
	"sluice/session/holder"
	"sluice/worktree"
)

type outcome string

const (
	passed  outcome = "passed"
	noted   outcome = "noted"   // it passed, with a note on a file
	stopped outcome = "stopped" // by a finding, or by a check that rewrote files
	failing outcome = "failing" // its own checks fail here, so it says nothing about the gate
	empty   outcome = "empty"
)

func main() {
	holder.Main()
	task := mergegate.Submission{Task: "replay", Base: "replay"}
	count := flag.Int("n", 100, "how many commits to replay")
	skip := flag.Int("skip", 0, "how many of the newest to leave out")
	quick := flag.Bool("quick", false, "run the checks only for commits that get a note, since no other is checked twice")
	flag.StringVar(&task.Setup, "setup", "", "the plan's setup command")
	flag.Func("check", "a check's command; may be repeated", func(command string) error {
		task.Checks = append(task.Checks, plan.Check{Name: "check " + strconv.Itoa(len(task.Checks)+1), Run: command})
		return nil
	})
	if flag.Parse(); flag.NArg() != 1 || len(task.Checks) == 0 {
		fmt.Fprintln(os.Stderr, "Name a repository and at least one check.")
		flag.Usage()
		os.Exit(2)
	}
	if err := replay(flag.Arg(0), task, *count, *skip, *quick); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func replay(source string, task mergegate.Submission, count, skip int, quick bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "replay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	clone := filepath.Join(dir, "clone")
	if _, err := git(ctx, "clone", "--quiet", "--", source, clone); err != nil {
		return err
	}
	log, err := git(ctx, "-C", clone, "log", "--first-parent", "--min-parents=1", "--reverse", "--format=%H %T %P%x09%s",
		"--max-count="+strconv.Itoa(count), "--skip="+strconv.Itoa(skip))
	if err != nil {
		return err
	}
	repo, err := worktree.Open(ctx, clone)
	if err != nil {
		return err
	}
	repo.UseStorage(dir)
	gate, totals := mergegate.New(repo, filepath.Join(dir, "gate")), map[outcome]int{}
	for line := range strings.Lines(log) {
		hashes, subject, _ := strings.Cut(strings.TrimSpace(line), "\t")
		ids := strings.Fields(hashes)
		task.Snapshot = worktree.Snapshot{Commit: worktree.OID(ids[0]), Head: worktree.OID(ids[0]), Tree: worktree.OID(ids[1])}
		task.Onto, task.Began = worktree.OID(ids[2]), worktree.OID(ids[2])
		verdict, err := judge(ctx, gate, task, quick)
		if err != nil {
			return err
		}
		result, reasons := classify(verdict)
		totals[result]++
		fmt.Printf("%-7s %s %s\n", result, task.Snapshot.Commit.Short(), subject)
		for _, reason := range reasons {
			fmt.Printf("\t%s\n", reason)
		}
	}
	fmt.Printf("%d stopped, %d noted and %d passed. Left out: %d failing and %d empty.\n",
		totals[stopped], totals[noted], totals[passed], totals[failing], totals[empty])
	return nil
}

func judge(ctx context.Context, gate *mergegate.Gate, task mergegate.Submission, quick bool) (mergegate.Verdict, error) {
	if waived := task; quick {
		waived.Waiver = "nothing is noted"
		verdict, err := gate.Judge(ctx, waived, nil)
		if err != nil || !slices.ContainsFunc(verdict.Files, func(file mergegate.File) bool { return file.Note != "" }) {
			return verdict, err
		}
	}
	return gate.Judge(ctx, task, nil)
}

func classify(verdict mergegate.Verdict) (result outcome, reasons []string) {
	for _, finding := range verdict.Findings() {
		reasons = append(reasons, finding.String())
	}
	checks := verdict.Step(mergegate.StepChecks)
	switch {
	case len(verdict.Files) == 0:
		return empty, nil
	case len(reasons) > 0:
		return stopped, reasons
	case checks.Status == mergegate.Fail && !slices.ContainsFunc(checks.Runs, func(run mergegate.Run) bool { return run.Patch != "" }):
		return failing, []string{checks.Detail}
	case !verdict.Pass:
		return stopped, []string{verdict.Refusal().Error()}
	}
	for _, file := range verdict.Files {
		if file.Note != "" {
			reasons = append(reasons, file.Path+" "+file.Note)
		}
	}
	if len(reasons) > 0 {
		return noted, reasons
	}
	return passed, nil
}

func git(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git: %s", exit.Stderr)
	}
	return string(out), err
}
