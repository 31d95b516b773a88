package ecosystem

import (
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// cargoTarget is an entry under [[test]] or [[bin]].
type cargoTarget struct {
	Name, Path    string
	Test, Harness *bool
	Features      []string `toml:"required-features"`
}

func cargoTargets(manifest, section string) []cargoTarget {
	var targets struct{ Test, Bin []cargoTarget }
	_ = toml.Unmarshal([]byte(manifest), &targets) // cargo refuses what can't be read
	if section == "bin" {
		return targets.Bin
	}
	return targets.Test
}

// disablesCargoTarget reports whether the tests of a target that the base has are no longer run as they were.
func (c *comparer) disablesCargoTarget(file, section string) bool {
	old, now := cargoTargets(c.base.text(file), section), cargoTargets(c.merged.text(file), section)
	off := func(flag *bool) bool { return flag != nil && !*flag }
	dir := path.Dir(file)
	for _, target := range now {
		var was cargoTarget
		if at := slices.IndexFunc(old, func(other cargoTarget) bool { return other.Name == target.Name }); at >= 0 {
			was = old[at]
		} else if section == "test" && !c.base.has(path.Join(dir, "tests", target.Name+".rs")) && !c.base.has(path.Join(dir, target.Path)) {
			continue
		}
		if off(target.Test) && !off(was.Test) || off(target.Harness) && !off(was.Harness) ||
			section == "test" && (!slices.Equal(target.Features, was.Features) || target.Path != was.Path) {
			return true
		}
	}
	return section == "test" && slices.ContainsFunc(old, func(was cargoTarget) bool {
		return !slices.ContainsFunc(now, func(target cargoTarget) bool { return target.Name == was.Name })
	})
}
