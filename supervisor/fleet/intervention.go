package fleet

import "cmp"

// Intervention is a way in which the user steps into a task. What the plan would do with its handoff then waits.
type Intervention string

// The interventions.
const (
	ByStop     Intervention = "stop"
	ByMessage  Intervention = "message"  // it has yet to reach the agent
	ByDelivery Intervention = "delivery" // the last such message is given to the agent
	ByPrompt   Intervention = "prompt"   // the agent takes the user's words, and other messages may still wait
	ByKeys     Intervention = "keys"
	ByRefusal  Intervention = "refusal" // a message was refused after all, so it doesn't count
)

// Interventions is what the user has done since the agent last handed off. It belongs to the task and to no tree of its
// work, so it outlasts edits, reverts and checks that run again.
type Interventions struct {
	Stop         string `json:"stop,omitempty"`         // the user's retry lifts it too
	Interruption string `json:"interruption,omitempty"` // a message, a prompt or a pause
	// Messages counts those behind an Interruption that has no other cause. It ends if all of them are refused.
	Messages int `json:"messages,omitempty"`
	// Unheard says that the agent can't know of the last one yet, so a handoff that comes now is no answer to it.
	Unheard bool `json:"unheard,omitempty"`
}

const (
	wontMerge      = "won't merge automatically: "
	sentMessage    = "you sent it a message"
	noHandoffSince = ", and it has not handed off since"
)

// Intervene returns the event that an intervention calls for, or nil if it changes nothing.
func (f *Fleet) Intervene(t *Task, by Intervention) Event {
	after := *t
	switch after.intervene(by); {
	case t.Closed(), t.Spec.ReadOnly, after.Interventions == t.Interventions:
		return nil
	case by == ByStop && !t.Spec.AutoMerge && !f.awaitsRoles(t):
		return nil
	}
	return &Halted{By: by}
}

func (t *Task) intervene(by Intervention) {
	switch by {
	case ByStop:
		t.Interventions.Stop, t.Interventions.Unheard = "stopped by you, before it continued automatically", true
	case ByMessage:
		if i := &t.Interventions; t.Spec.AutoMerge && (i.Interruption == "" || i.Messages > 0) {
			i.Interruption = sentMessage + noHandoffSince
			i.Messages++
		}
		t.Interventions.Unheard = t.Spec.AutoMerge
	case ByDelivery:
		t.Interventions.Unheard = false
	case ByRefusal:
		t.Interventions.withdrawMessage()
	case ByPrompt:
		t.interrupt(sentMessage)
	case ByKeys:
		t.interrupt("you typed in its pane")
	}
}

func (t *Task) interrupt(what string) {
	if t.Spec.AutoMerge {
		t.Interventions.Interruption, t.Interventions.Messages = what+noHandoffSince, 0
	}
}

func (i *Interventions) withdrawMessage() {
	if i.Messages == 1 {
		i.Interruption, i.Unheard = "", i.Unheard && i.Stop != ""
	}
	i.Messages = max(0, i.Messages-1)
}

// answerInterventions is for a handoff of the agent's own.
func (t *Task) answerInterventions() {
	if !t.Interventions.Unheard && !t.Paused {
		t.Interventions = Interventions{}
	}
}

// halt says why a task's handoff is left to the user, or is empty.
func (t *Task) halt() string {
	reason := cmp.Or(t.On(t.Handoff.Work).Halt, t.Interventions.Stop)
	if reason == "" && t.interrupted() {
		return wontMerge + t.Interventions.Interruption
	}
	return reason
}

func (t *Task) interrupted() bool { return t.Spec.AutoMerge && t.Interventions.Interruption != "" }
