package plan

import (
	"slices"

	"sluice/ownership"
)

// HasContractFiles reports whether any contract is more than text.
func (p *Plan) HasContractFiles() bool {
	return slices.ContainsFunc(p.Contracts, func(c Contract) bool { return len(c.Paths) > 0 })
}

// Covered picks the contract's files out of paths.
func (c Contract) Covered(paths []string) []string {
	covers := ownership.Matcher(c.Paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !covers(path) })
}
