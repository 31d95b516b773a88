package supervisor

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/mergegate"
	"sluice/ownership"
	"sluice/plain"
	"sluice/plan"
	"sluice/plan/brief"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// differenceLimit bounds the part of a contract's diff that a message quotes.
const differenceLimit = 8 << 10

const awaitSync = "Your work can't land until the person has synced it with the base. Build on the new contract from here on."

// checkContracts marks a task whose work lacks a change that the base has made
// to a contract, and tells its agent the difference.
func (s *supervisor) checkContracts(ctx context.Context, t *task, now sight) error {
	briefed := s.stored(t).BriefedOn
	names, difference, err := s.contractChanges(ctx, briefed, now.Base, now)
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

// contractChanges names the contracts for which the gate would fail a snapshot
// as old, and words the difference for an agent.
func (s *supervisor) contractChanges(ctx context.Context, briefed, base worktree.OID, now sight) (names []string, difference string, err error) {
	var contracts []plan.Contract
	s.locked(func() { contracts = s.fleet.Plan.Contracts })
	if !hasFiles(contracts) {
		return nil, "", nil
	}
	missed, err := mergegate.Missed(ctx, now.tree.Objects(), briefed, base, now.Snapshot.Commit)
	if err != nil {
		return nil, "", err
	}
	var paths []string
	for _, contract := range contracts {
		if own := covered(contract, missed); len(own) > 0 {
			names, paths = append(names, contract.Name), append(paths, own...)
		}
	}
	if len(names) == 0 {
		return nil, "", nil
	}
	patch, err := s.repo.Patch(ctx, briefed, base, paths...)
	return names, fmt.Sprintf("A contract has changed on the base since you were briefed (%s):\n\n%s",
		strings.Join(names, ", "), brief.Fence(plain.Text(clip(patch, differenceLimit)))), err
}

func hasFiles(contracts []plan.Contract) bool {
	return slices.ContainsFunc(contracts, func(c plan.Contract) bool { return len(c.Paths) > 0 })
}

// covered picks a contract's files out of paths.
func covered(contract plan.Contract, paths []string) []string {
	covers := ownership.Matcher(contract.Paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !covers(path) })
}

// checkCommitted refuses a contract file that only the person's checkout has,
// and warns of uncommitted edits to one, because briefs quote the base.
func (s *supervisor) checkCommitted(ctx context.Context, contracts []plan.Contract, sheet *plan.Sheet) error {
	if !hasFiles(contracts) {
		return nil
	}
	tip, err := s.repo.Tip(ctx, sheet.Base)
	if err != nil {
		return err
	}
	entries, err := s.repo.Files(ctx, tip)
	if err != nil {
		return err
	}
	committed := map[string]bool{"": true}
	for _, entry := range entries {
		for name := entry.Path; name != "." && !committed[name]; name = path.Dir(name) {
			committed[name] = true
		}
	}
	checkout, err := s.repo.Fingerprint(ctx)
	if err != nil {
		return err
	}
	uncommitted := slices.Sorted(maps.Keys(checkout))
	warn := func(format string, args ...any) {
		sheet.Warnings = append(sheet.Warnings, fmt.Sprintf(format, args...))
	}
	for _, contract := range contracts {
		for _, pattern := range contract.Paths {
			for _, name := range ownership.Anchors(pattern) {
				switch {
				case committed[name]:
				case slices.ContainsFunc(uncommitted, func(changed string) bool { return nested(name, changed) }):
					return fault.Misuse("%s, of the contract %s, is not on %s, so no brief could quote it. Commit it first", name, contract.Name, sheet.Base)
				default: // it is ignored, on another branch or in a submodule
					warn("%s, of the contract %s, is not among the files of %s, so no brief quotes it.", name, contract.Name, sheet.Base)
				}
			}
		}
		if edited := covered(contract, uncommitted); len(edited) > 0 {
			warn("%s has uncommitted edits, and briefs quote the contract %s as it is on %s. Commit them first.", edited[0], contract.Name, sheet.Base)
		}
	}
	return nil
}

// nested reports whether two paths are one, or one lies under the other.
func nested(a, b string) bool {
	a, b = path.Clean(a)+"/", path.Clean(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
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
