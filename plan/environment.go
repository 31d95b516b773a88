package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/fault"
	"sluice/plain"
)

// Limits on a command under env_from.
const (
	fetchTimeout = time.Minute
	maxFetched   = 64 << 10
)

// Environment returns a task's variables: the inherited ones less env_drop,
// then env, then what the commands under env_from print.
func (p *Plan) Environment(ctx context.Context, task Task, inherited []string) ([]string, error) {
	own := map[string]string{}
	for name, secret := range task.Env {
		value, err := p.reveal(task, name, secret)
		if err != nil {
			return nil, err
		}
		own[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(task.EnvFrom)) {
		value, err := p.fetch(ctx, task.EnvFrom[name], append(slices.Clone(inherited), "SLUICE_TASK="+task.Name))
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
	holders := append([]Task{p.Defaults}, p.Tasks...)
	if today, err := read(p.Sources); err == nil {
		holders = append(append(holders, today.Defaults), today.Tasks...)
	}
	for _, holder := range holders {
		if found := holder.Env[name]; found.value != nil && found.digest == secret.digest {
			return *found.value, nil
		}
	}
	return "", fault.Refuse("the plan no longer holds the value of %[2]s that was approved for %[1]s, and Sluice keeps no copy. Put the value back, or start a new task.",
		task.Name, plain.Line(name))
}

func (p *Plan) fetch(ctx context.Context, command string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Env = p.Sources.Root, env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	cmd.Cancel = func() error {
		out.Close()
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err := cmd.Start(); err != nil {
		return "", fmt.Errorf("could not start (%w)", err)
	}
	data, _ := io.ReadAll(io.LimitReader(out, maxFetched+1))
	if len(data) > maxFetched {
		cancel()
	}
	err = cmd.Wait()
	value := strings.TrimRight(string(data), "\r\n")
	switch {
	case len(data) > maxFetched:
		return "", fmt.Errorf("printed past the limit of %s", plain.Size(maxFetched))
	case ctx.Err() == context.DeadlineExceeded:
		return "", fmt.Errorf("ran past the limit of %v", Duration(fetchTimeout))
	case err != nil:
		return "", fmt.Errorf("failed (%w)", err)
	case value == "" || strings.Contains(value, "\x00"):
		return "", errors.New("printed no usable value")
	}
	return value, nil
}
