package api

import "sluice/supervisor/role"

// Asking roles.
var (
	// Review asks the reviewers about a task's present work.
	Review = Method[Named, role.Note]{"review"}
	// Judge asks which of some rivals, by name, is best.
	Judge = Method[[]string, role.Judgment]{"judge"}
)

// Opinions is what roles say of a task's present work. Each goes when the work changes.
type Opinions struct {
	Asking     []string         `json:"asking,omitempty"` // the roles whose calls are under way
	Review     *role.Note       `json:"review,omitempty"`
	Evaluation *role.Evaluation `json:"evaluation,omitempty"`
}
