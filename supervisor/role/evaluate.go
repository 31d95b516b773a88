package role

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/plain"
)

// Evaluation is the evaluator's answer, with a grade for each criterion.
type Evaluation struct {
	Answer
	Criteria []Grade `json:"criteria"` // empty if it graded none singly
}

// Grade is how the work met one criterion.
type Grade struct {
	Criterion string `json:"criterion"`
	Status    Status `json:"status"` // pass or fail
	Reason    string `json:"reason,omitempty"`
}

// Evaluate grades a change against its acceptance criteria. The status is pass
// only if every criterion passed.
func (p Panel) Evaluate(ctx context.Context, subject Subject) Evaluation {
	shared, err := p.present(subject)
	if err != nil {
		return Evaluation{Answer: failure(err).Answer}
	}
	r := p.ask(ctx, question{
		role: "evaluator",
		prompt: "# Evaluator\n\nGrade the change against each acceptance criterion, and against nothing else. " +
			"A criterion passes only if you can point to the code that meets it.\n\n" + shared,
		statuses: "criteria has one entry for each criterion, in their order. Say pass only if every one passes, and blocked if you can't judge.",
		extra:    `, "criteria": [{"status": "pass|fail", "reason": "why"}]`,
		check: func(r reply) error {
			if n := len(r.Criteria); n > 0 && n != len(subject.Accept) {
				return fmt.Errorf("it grades %d of the %d criteria", n, len(subject.Accept))
			}
			for _, grade := range r.Criteria {
				if status := Status(strings.ToLower(grade.Status)); status != Pass && status != Fail {
					return errors.New("a criterion's status is not pass or fail")
				}
			}
			return nil
		},
	})
	e := Evaluation{Answer: r.placed(subject.Paths), Criteria: []Grade{}}
	for i, criterion := range subject.Accept {
		grade := Grade{Criterion: plain.Line(criterion), Status: Pass}
		if len(r.Criteria) > 0 {
			grade.Status, grade.Reason = Status(strings.ToLower(r.Criteria[i].Status)), fmt.Sprintf("%.500s", tidy(r.Criteria[i].Reason))
		} else if r.Status != Pass {
			break // only a pass says something of each criterion
		}
		if e.Criteria = append(e.Criteria, grade); grade.Status == Fail {
			e.Status = Fail
		}
	}
	return e
}

// Summary words the evaluation in one line.
func (e Evaluation) Summary() string {
	switch e.Status {
	case Failed:
		return "the evaluator failed: " + e.Error
	case Pass:
		return "the evaluator passed every criterion"
	}
	return fmt.Sprintf("the evaluator said %s: %s", e.Status, e.Objection())
}

// Objection names the first criterion that is not met, or else gives the recommendation.
func (e Evaluation) Objection() string {
	if failed := e.unmet(); len(failed) > 0 {
		return fmt.Sprintf("%d of %d not met: %s", len(failed), len(e.Criteria), failed[0].Criterion)
	}
	return e.Recommendation
}

func (e Evaluation) unmet() []Grade {
	var failed []Grade
	for _, grade := range e.Criteria {
		if grade.Status == Fail {
			failed = append(failed, grade)
		}
	}
	return failed
}

// Feedback tells the working agent only what is wrong.
func (e Evaluation) Feedback() string {
	lines := []string{"An evaluator found that the work doesn't meet its acceptance criteria."}
	for _, grade := range e.unmet() {
		lines = append(lines, strings.TrimSpace("- Not met: "+grade.Criterion+" "+grade.Reason))
	}
	for _, finding := range e.Findings {
		lines = append(lines, "- "+finding.String())
	}
	return strings.Join(append(lines, e.Recommendation), "\n")
}
