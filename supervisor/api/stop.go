package api

// Stop ends process trees, roles included, and returns once the work is snapshotted.
var Stop = Method[StopRequest, None]{"stop"}

// Down stops every agent and then the supervisor. See Client.Shutdown.
var Down = Method[None, None]{"down"}

// StopRequest names the tasks to stop.
type StopRequest struct {
	Tasks []string `json:"tasks,omitempty"`
	All   bool     `json:"all,omitempty"`
}
