package mergegate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sluice/mergegate/secrets"
	"sluice/plain"
	"sluice/worktree"
)

// scanLimit bounds the memory that one file's scan takes.
const scanLimit = 100 << 20

// secretsFor returns the task's secrets, with those of its forgotten ones that text holds.
func (t *evaluation) secretsFor(text string) secrets.Known {
	all := secrets.Known{}
	maps.Copy(all, t.ForgottenSecrets.Find(text))
	maps.Copy(all, t.Secrets)
	return all
}

// judgeMessages warns of a credential in the message of a commit that is kept. Its copy has it masked.
func (t *evaluation) judgeMessages(step *Step, commits []worktree.OwnCommit) {
	for _, c := range commits {
		if hits := secrets.Added("", "", c.Message, t.secretsFor(c.Message)); len(hits) > 0 {
			step.note(Warn, "the message of "+c.Commit.Short()+" holds "+hits[0].What+", which will be masked")
		}
	}
}

// judgeSecrets raises each credential that a change adds. It must come before
// any command runs, since a check may print what it finds.
func (t *evaluation) judgeSecrets(ctx context.Context, step *Step, change content, sizes map[worktree.OID]int64) error {
	read := func(mode string, blob worktree.OID) (string, error) {
		if mode == "" || mode == worktree.GitlinkMode || sizes[blob] > scanLimit {
			return "", nil
		}
		content, err := t.repo.Blob(ctx, blob)
		return secrets.Text(content), err
	}
	type leak struct {
		secrets.Hit
		file worktree.Change
	}
	var leaks []leak
	for _, file := range change.files {
		if sizes[file.NewBlob] > scanLimit {
			step.note(Warn, plain.Line(file.Path)+" is past the limit of "+plain.Size(scanLimit)+", so it was not searched for secrets")
		}
		before, err := read(file.OldMode, file.OldBlob)
		if err != nil {
			return err
		}
		after, err := read(file.NewMode, file.NewBlob)
		if err != nil {
			return err
		}
		for _, hit := range secrets.Added(file.Path, before, after, t.secretsFor(after)) {
			if change.commit != "" && !slices.ContainsFunc(hit.Parts, func(part string) bool { return t.found[part] == "" }) {
				continue // it has been judged
			}
			t.found.AddHit(hit)
			leaks = append(leaks, leak{hit, file})
		}
	}
	// What the task only moves from one file to another is on the base already.
	for _, file := range change.files {
		if len(leaks) == 0 {
			return nil
		}
		before, err := read(file.OldMode, file.OldBlob)
		if err != nil {
			return err
		}
		leaks = slices.DeleteFunc(leaks, func(l leak) bool { return l.In(before) })
	}
	committed := map[string]bool{}
	for _, l := range leaks {
		// A value that the project's own files hold is a default for development, unless the plan is what holds it.
		value := l.Parts[0]
		if _, asked := committed[value]; !asked && l.Known && !strings.Contains(value, "\n") {
			held, err := t.repo.Holds(ctx, t.verdict.Base, value, "*sluice*.toml")
			if err != nil {
				return err
			}
			committed[value] = held
		}
		if !committed[value] {
			t.raise(step, change.finding(l.file, Finding{Kind: Secret, Line: l.Line, Text: "holds " + l.What, Fingerprint: l.What}))
		}
	}
	return nil
}
