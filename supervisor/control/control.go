// Package control carries out the user's commands that reach across the other
// packages: stop, down, discard, restore, budgets, and answers to the inbox.
package control

import (
	"sluice/fault"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/supervisor/inbox"
	"sluice/supervisor/store"
)

// Control keeps nothing outside the store.
type Control struct {
	Store      *store.Store
	Home       api.Home
	Inbox      *inbox.Inbox
	Workspaces Worktrees
	Runner     Agents
	SidePanes  SidePanes
	Checks     Checks
	Roles      Roles
	Queue      Queue
	Pipeline   Handoffs
	Fixups     Fixups
}

// SetBudget changes a task's limits, or with no name those of all together, and returns the new budget.
func (ctl *Control) SetBudget(_ api.Call, req api.BudgetRequest) (plan.Budget, error) {
	return ctl.setBudget(req, false)
}

// setBudget with forToday changes a daily budget only until midnight.
func (ctl *Control) setBudget(req api.BudgetRequest, forToday bool) (budget plan.Budget, err error) {
	err = ctl.Store.Update(func(tx *store.Tx) (err error) {
		budget = tx.Budget
		if req.Task != "" {
			t, err := tx.Find(req.Task)
			if err != nil {
				return err
			}
			budget = t.Spec.Budget
		}
		if budget, err = budget.With(req.Limits); err != nil || len(req.Limits) == 0 {
			return err
		}
		if req.Task != "" && budget.Daily() {
			return plan.ErrTaskPerDay
		}
		return tx.Commit(req.Task, &fleet.Budgeted{Budget: budget, ForToday: forToday && budget.Daily()})
	})
	return budget, err
}

// Retire takes a constraint out of later briefs.
func (ctl *Control) Retire(_ api.Call, id int) error {
	return ctl.Store.Update(func(tx *store.Tx) error {
		for _, constraint := range tx.ActiveConstraints() {
			if constraint.ID == id {
				return tx.Commit("", &fleet.Retired{ID: id})
			}
		}
		return fault.Misuse(`no active constraint has the number %d. List them with "sluice constraints"`, id)
	})
}
