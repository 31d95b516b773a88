// Package agentio answers what agents send: their CLIs' hooks, and the requests in their outboxes.
package agentio

import (
	"sync"

	"github.com/fsnotify/fsnotify"

	"sluice/supervisor/api"
	"sluice/supervisor/environment"
	"sluice/supervisor/inbox"
	"sluice/supervisor/permission"
	"sluice/supervisor/runner"
	"sluice/supervisor/store"
	"sluice/supervisor/workspace"
	"sluice/worktree"
)

// Handler answers the agents of one repository. Set its exported fields before it is shared.
type Handler struct {
	Store        *store.Store
	Repo         *worktree.Repo
	Home         api.Home
	Workspaces   *workspace.Workspaces
	Environments *environment.Environments
	Inbox        *inbox.Inbox
	Runner       *runner.Runner
	Pipeline     Handoffs

	checkers store.PerTask[*permission.Checker] // of the present runs; guarded by the store's lock

	watcher *fsnotify.Watcher // nil if the system has none to spare

	mu       sync.Mutex         // taken last, and held for no other call
	outboxes map[string]*outbox // by directory
}

// Hook passes one hook call to a task's adapter, and returns what the hook prints.
func (h *Handler) Hook(c api.Call, req api.HookRequest) ([]byte, error) {
	adapter, err := h.Runner.Adapter(c, req.Task)
	if err != nil {
		return nil, err
	}
	return adapter.Hook(c, req.Event, req.Payload)
}
