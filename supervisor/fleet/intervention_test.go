package fleet_test

import (
	"testing"

	"sluice/plan"
	"sluice/supervisor/fleet"
	. "sluice/testkit/gitrepo"
)

func TestARefusalTakesBackOnlyItsOwnMessage(t *testing.T) {
	const message, refusal = fleet.ByMessage, fleet.ByRefusal
	for name, c := range map[string]struct {
		steps []fleet.Intervention
		holds bool
	}{
		"one message":           {[]fleet.Intervention{message, refusal}, false},
		"one that was typed in": {[]fleet.Intervention{message, fleet.ByDelivery, refusal}, false},
		"both of two":           {[]fleet.Intervention{message, message, refusal, refusal}, false},
		"one of two":            {[]fleet.Intervention{message, message, refusal}, true},
		"after a prompt":        {[]fleet.Intervention{fleet.ByPrompt, message, refusal}, true},
		"keys in between":       {[]fleet.Intervention{message, fleet.ByKeys, refusal}, true},
		"after a stop":          {[]fleet.Intervention{fleet.ByStop, message, refusal}, true},
	} {
		w := newWorld(t, plan.Task{Name: "api", AutoMerge: true})
		for _, by := range c.steps {
			w.do("api", &fleet.Halted{By: by})
		}
		Equal(t, name+" holds it", w.Task("api").Interventions != fleet.Interventions{}, c.holds)
	}
}
