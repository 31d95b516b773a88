package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/plan"
	"sluice/plan/brief"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// differenceLimit bounds the part of a contract's diff that a message quotes.
const differenceLimit = 8 << 10

const awaitSync = "Your work can't land until the person has synced it with the base. Build on the new contract from here on."

// checkContracts marks a task whose contracts have changed on the base, and tells its agent how.
func (s *supervisor) checkContracts(ctx context.Context, t *task, base worktree.OID) error {
	briefed := s.stored(t).BriefedOn
	names, difference, err := s.contractChanges(ctx, briefed, base)
	if err != nil {
		return err
	}
	s.locked(func() {
		if t.BriefedOn != briefed {
			return
		}
		if !slices.Equal(names, t.Refiled) {
			s.recordLocked(t.name, &fleet.ContractChanged{Names: names})
		}
		if difference != t.told && len(names) > 0 {
			s.tellLocked(t, difference+"\n\n"+awaitSync)
		}
		t.told = difference
	})
	return nil
}

// contractChanges names the contracts whose files differ between two commits,
// and words the difference for an agent.
func (s *supervisor) contractChanges(ctx context.Context, from, to worktree.OID) (names []string, difference string, err error) {
	var contracts []plan.Contract
	s.locked(func() { contracts = s.fleet.Plan.Contracts })
	if from == to || from == "" || len(contracts) == 0 {
		return nil, "", nil
	}
	changes, err := s.repo.Changes(ctx, from, to)
	if err != nil {
		return nil, "", err
	}
	var paths []string
	for _, contract := range contracts {
		covers, before := matcher(contract.Paths), len(paths)
		for _, c := range changes {
			if covers(c.Path) {
				paths = append(paths, c.Path)
			}
		}
		if len(paths) > before {
			names = append(names, contract.Name)
		}
	}
	if len(names) == 0 {
		return nil, "", nil
	}
	patch, err := s.repo.Patch(ctx, from, to, paths...)
	return names, fmt.Sprintf("A contract has changed on the base since you were briefed (%s):\n\n%s",
		strings.Join(names, ", "), brief.Fence(plain.Text(clip(patch, differenceLimit)))), err
}

// tellRewordedLocked tells agents of the contracts whose text a new plan has changed.
func (s *supervisor) tellRewordedLocked(before *plan.Plan) {
	if before == nil {
		return
	}
	if news := rewording(s.fleet.Plan, fleet.Reworded(before, s.fleet.Plan)); news != "" {
		for _, t := range s.tasks {
			if len(t.Reworded) > 0 {
				s.tellLocked(t, news+"\n\n"+awaitSync)
			}
		}
	}
}

func rewording(p *plan.Plan, names []string) string {
	var news []string
	for _, contract := range p.Contracts {
		if slices.Contains(names, contract.Name) {
			news = append(news, fmt.Sprintf("The contract %s has changed since you were briefed. It now reads:\n\n%s", contract.Name, brief.Fence(contract.Text)))
		}
	}
	return strings.Join(news, "\n\n")
}
