package checks

import (
	"slices"

	"sluice/mergegate"
	"sluice/supervisor/api"
	"sluice/supervisor/store"
)

// Progress says what the gate is doing for a task, or returns nil if it does nothing.
func (c *Checks) Progress(tx *store.Tx, task string) *api.Checking {
	runs := c.tasks.Peek(tx, task)
	for _, run := range slices.Backward(append(slices.Clone(runs.running), runs.queued)) {
		if run != nil && run.waitsForTurn() {
			return &api.Checking{Waiting: "waiting for its turn, since its checks share data"}
		} else if run == nil || run.done || run.gaveWay {
			continue
		}
		for _, step := range run.verdict.Steps {
			for _, command := range step.Runs {
				switch command.Status {
				case mergegate.Running:
					return &api.Checking{Check: command.Name, Started: command.Started, LastSeconds: command.LastSeconds}
				case mergegate.Waiting:
					return &api.Checking{Check: command.Name, Waiting: command.Detail, LastSeconds: command.LastSeconds}
				}
			}
		}
		return &api.Checking{}
	}
	return nil
}
