package api

import "sluice/plan"

var (
	// Rules lists what the user answered "always" to.
	Rules = Method[None, []Rule]{"rules"}
	// RemoveRule removes the rule with that number or text, and returns it.
	RemoveRule = Method[string, Rule]{"remove_rule"}
)

// Rule is a saved rule with its number in the list.
type Rule struct {
	ID int `json:"id"`
	plan.SavedRule
}
