package rig

import (
	"encoding/json"
	"strings"

	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// Show returns a task as `sluice show` reports it.
func (r *Rig) Show(task string) api.Task {
	r.tb.Helper()
	var shown api.Task
	r.JSON(&shown, "show", task)
	return shown
}

// Wait waits until a task is in one of the states, and returns it as it was then.
func (r *Rig) Wait(task string, states ...fleet.State) api.Task {
	r.tb.Helper()
	args := []string{"wait", task, "--json", "--timeout", Deadline.String()}
	for _, state := range states {
		args = append(args, "--state", string(state))
	}
	var shown api.Task
	if result := r.Run(args...); result.Exit != 0 || json.Unmarshal([]byte(result.Stdout), &shown) != nil {
		r.tb.Fatalf("sluice %q: %v--- screen\n%s--- log\n%s", args, result, r.Run("screen", task).Stdout, r.Run("log", task).Stdout)
	}
	return shown
}

// WaitScreen waits until a task's own screen shows the text, and returns the screen.
func (r *Rig) WaitScreen(task, text string) string {
	r.tb.Helper()
	var screen Result
	if !poll(func() bool { screen = r.Run("screen", task); return strings.Contains(screen.Stdout, text) }) {
		r.tb.Fatalf("waited %v for %q on the screen of %s: %v", Deadline, text, task, screen)
	}
	return screen.Stdout
}
