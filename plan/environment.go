package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sluice/fault"
	"sluice/plain"
	"sluice/session/holder"
)

// Limits on a command under env_from.
const (
	fetchTimeout = time.Minute
	maxFetched   = 64 << 10
)

// Environment returns a task's variables: the inherited ones less env_drop,
// then env, then what the commands under env_from print.
func (p *Plan) Environment(ctx context.Context, launcher holder.Launcher, task Task, inherited []string) ([]string, error) {
	own := map[string]string{}
	for name, secret := range task.Env {
		value, err := p.reveal(task, name, secret)
		if err != nil {
			return nil, err
		}
		own[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(task.EnvFrom)) {
		value, err := p.fetch(ctx, launcher, task.EnvFrom[name], append(slices.Clone(inherited), "SLUICE_TASK="+task.Name))
		if err != nil {
			// What it printed stays out of the message, which is written to disk.
			return nil, fault.Refuse("%s's env_from command for %s %v. Run it yourself to see why: %s",
				task.Name, plain.Line(name), err, plain.Line(task.EnvFrom[name]))
		}
		own[name] = value
	}
	env := slices.DeleteFunc(slices.Clone(inherited), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := own[name]
		return replaced || p.drops(task, name)
	})
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+own[name])
	}
	return env, nil
}

func (p *Plan) drops(task Task, name string) bool {
	return slices.ContainsFunc(slices.Concat(p.EnvDrop, task.EnvDrop), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// reveal finds the value that has the approved digest, in memory or in the files.
func (p *Plan) reveal(task Task, name string, secret Secret) (string, error) {
	if secret.value != nil {
		return *secret.value, nil
	}
	tasks := append([]Task{p.Defaults}, p.Tasks...)
	if today, err := read(p.Sources); err == nil {
		tasks = append(append(tasks, today.Defaults), today.Tasks...)
	}
	for _, each := range tasks {
		if found := each.Env[name]; found.value != nil && found.digest == secret.digest {
			return *found.value, nil
		}
	}
	return "", fault.Refuse("the plan no longer holds the value of %[2]s that was approved for %[1]s, and Sluice keeps no copy. Put the value back, or start a new task.",
		task.Name, plain.Line(name))
}

func (p *Plan) fetch(ctx context.Context, launcher holder.Launcher, command string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	out, err := launcher.Output(ctx, holder.Command{Argv: []string{"/bin/sh", "-c", command}, Dir: p.Sources.Root, Env: env}, maxFetched)
	value := strings.TrimRight(string(out.Stdout), "\r\n")
	switch {
	case errors.Is(err, holder.ErrTooMuchOutput):
		return "", fmt.Errorf("printed past the limit of %s", plain.Size(maxFetched))
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("ran past the limit of %v", Duration(fetchTimeout))
	case err != nil:
		return "", fmt.Errorf("failed (%w)", err)
	case !out.Exit.Success():
		return "", fmt.Errorf("failed (%v)", out.Exit)
	case value == "" || strings.Contains(value, "\x00"):
		return "", errors.New("printed no usable value")
	}
	return value, nil
}
