package api

// Grant widens a task's map. Use ownership.Literal for a path.
var Grant = Method[GrantRequest, None]{"grant"}

// GrantRequest widens a task's map.
type GrantRequest struct {
	Task     string   `json:"task"`
	Patterns []string `json:"patterns"`
}
