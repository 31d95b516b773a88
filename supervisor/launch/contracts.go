package launch

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sluice/fault"
	"sluice/ownership"
	"sluice/plan"
)

// checkCommitted refuses a contract file that only the user's checkout has,
// and warns of uncommitted edits to one, because briefs quote the base.
func (l *Launches) checkCommitted(ctx context.Context, p *plan.Plan, summary *plan.Summary) error {
	if !p.HasContractFiles() {
		return nil
	}
	tip, err := l.Repo.Tip(ctx, summary.Base)
	if err != nil {
		return err
	}
	entries, err := l.Repo.Files(ctx, tip)
	if err != nil {
		return err
	}
	committed := map[string]bool{"": true}
	for _, entry := range entries {
		for name := entry.Path; name != "." && !committed[name]; name = path.Dir(name) {
			committed[name] = true
		}
	}
	checkout, err := l.Repo.Fingerprint(ctx)
	if err != nil {
		return err
	}
	uncommitted := slices.Sorted(maps.Keys(checkout))
	warn := func(format string, args ...any) {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf(format, args...))
	}
	for _, contract := range p.Contracts {
		for _, pattern := range contract.Paths {
			for _, name := range ownership.Anchors(pattern) {
				switch {
				case committed[name]:
				case slices.ContainsFunc(uncommitted, func(changed string) bool { return nested(name, changed) }):
					return fault.Misuse("%s, of the contract %s, is not on %s, so no brief could quote it. Commit it first", name, contract.Name, summary.Base)
				default: // it is ignored, on another branch or in a submodule
					warn("%s, of the contract %s, is not among the files of %s, so no brief quotes it.", name, contract.Name, summary.Base)
				}
			}
		}
		if edited := contract.Covered(uncommitted); len(edited) > 0 {
			warn("%s has uncommitted edits, and briefs quote the contract %s as it is on %s. Commit them first.", edited[0], contract.Name, summary.Base)
		}
	}
	return nil
}

// nested reports whether two paths are one, or one lies under the other.
func nested(a, b string) bool {
	a, b = path.Clean(a)+"/", path.Clean(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
