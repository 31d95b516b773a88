package ecosystem

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// NodeLockFiles pin every package of an install.
var NodeLockFiles = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"}

// NodeInstall is what a plain install of Node packages depends on in a project.
type NodeInstall struct {
	Files     []string
	Variables []string // those that the package manager's settings name
	Husky     string   // the project's script that installs git hooks, if it has one
}

// NodeInstallInputs reports false unless the install is pinned by a lock file and runs none of the project's code.
func NodeInstallInputs(tree Tree, noScripts bool) (install NodeInstall, known bool) {
	if install.Files, known = nodeInputs(tree, noScripts); !known || len(tree.named(NodeLockFiles...)) == 0 {
		return install, false
	}
	install.Files = append(install.Files, tree.named(".tool-versions", "*mise.toml")...)
	word, variable := regexp.MustCompile(`[\w./@+-]+`), regexp.MustCompile(`\$\{?(\w+)`)
	unlocked := regexp.MustCompile(`(?i)(package-?lock|lockfile)\W+false|no-lockfile`)
	for _, file := range tree.named(".npmrc", ".yarnrc*", "bunfig.toml", "pnpm-workspace.yaml") {
		text := tree.text(file)
		// A setting can name a program of the project's, which may load any other file.
		if unlocked.MatchString(text) || slices.ContainsFunc(word.FindAllString(text, -1), func(name string) bool {
			name = path.Join(path.Dir(file), name)
			return tree.has(name) && !slices.Contains(install.Files, name)
		}) {
			return install, false
		}
		for _, match := range variable.FindAllStringSubmatch(text, -1) {
			install.Variables = append(install.Variables, match[1])
		}
	}
	for _, file := range tree.named("package.json") {
		if file != "package.json" { // a workspace's program is linked only if it exists
			for _, program := range programsOf(tree.text(file)) {
				install.Files = append(install.Files, path.Join(path.Dir(file), program))
			}
		}
	}
	for _, name := range installScripts {
		if script := readManifest(tree.text("package.json")).Scripts[name]; script != "" && !noScripts {
			install.Husky = script // nodeInputs allows no other
		}
	}
	slices.Sort(install.Files)
	return install, true
}

func programsOf(manifest string) []string {
	var fields struct{ Bin json.RawMessage }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(manifest, bom)), &fields)
	var one string
	if json.Unmarshal(fields.Bin, &one) == nil {
		return []string{one}
	}
	var named map[string]string
	_ = json.Unmarshal(fields.Bin, &named)
	return slices.Collect(maps.Values(named))
}
