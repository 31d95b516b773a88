package ecosystem

import (
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"
)

// SetupInputs lists the files that decide what a setup command makes. That is
// known only for plain installs of dependencies. Anything else, a script of the
// project's for one, may read any file.
func SetupInputs(command string, tree Tree) (files []string, known bool) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, false
	}
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp, *syntax.TestClause, *syntax.ForClause:
			return nil, false
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn || node.Op == syntax.RdrInOut {
				return nil, false
			}
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				continue
			}
			read, ok := callInputs(wordsOf(node), tree)
			if !ok {
				return nil, false
			}
			files = append(files, read...)
		}
	}
	files = append(files, tree.named("*.lock", "go.sum", "package.json", "pyproject.toml", ".gitmodules", ".tool-versions", "*mise.toml")...)
	slices.Sort(files)
	return slices.Compact(files), true
}

func callInputs(words []string, tree Tree) ([]string, bool) {
	if slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "*?[") }) {
		return nil, false
	}
	program, args := path.Base(words[0]), words[1:]
	if tree.has(path.Clean(words[0])) && strings.Contains(words[0], "/") {
		return nil, false
	}
	if strings.HasPrefix(program, "python") && len(args) > 1 && args[0] == "-m" {
		program, args = args[1], args[2:]
	}
	if program == "uv" && len(args) > 0 && oneOf(args[0], "pip venv") {
		program, args = args[0], args[1:]
	}
	operands := slices.DeleteFunc(slices.Clone(args), func(word string) bool { return strings.HasPrefix(word, "-") })
	verb := strings.Join(operands, " ")
	switch {
	case oneOf(program, "true : echo printf mkdir touch cd"):
		return nil, true
	case oneOf(program, "npm pnpm yarn bun") && (verb == "" || oneOf(verb, "ci install i")):
		return nodeInputs(tree, slices.Contains(args, "--ignore-scripts"))
	case program == "go" && verb == "mod download":
		return tree.named("go.mod", "go.sum", "go.work", "go.work.sum"), true
	case program == "cargo" && verb == "fetch":
		return tree.named("Cargo.toml", "Cargo.lock", "config.toml", "rust-toolchain*"), true
	case program == "venv":
		return tree.named(".python-version", "pyproject.toml"), true
	case program == "uv" && verb == "sync":
		return pythonInputs(tree, slices.Contains(args, "--no-install-project"))
	case program == "poetry" && verb == "install" && slices.Contains(args, "--no-root"):
		return pythonInputs(tree, true)
	case oneOf(program, "pip pip3") && len(operands) == 2 && operands[0] == "install" && slices.Contains(args, "-r"):
		return requirementInputs(tree, operands[1])
	}
	return nil, false
}

var installScripts = strings.Fields("preinstall install postinstall prepublish preprepare prepare postprepare pnpm:devPreinstall " +
	"predependencies dependencies postdependencies")

type packageManifest struct {
	Name    string            `json:"name"`
	Scripts map[string]string `json:"scripts"`
}

// readManifest returns what it can: a package manager refuses a manifest that can't be read.
func readManifest(text string) (manifest packageManifest) {
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, bom)), &manifest)
	return manifest
}

func nodeInputs(tree Tree, ignoresScripts bool) ([]string, bool) {
	if len(tree.named("binding.gyp", ".pnpmfile.*")) > 0 {
		return nil, false
	}
	for _, file := range tree.named("package.json") {
		text := tree.text(file)
		manifest := readManifest(text)
		if strings.Contains(text, `"injected"`) || copiesUnlisted(file, text) {
			return nil, false
		}
		for _, name := range installScripts {
			if script := manifest.Scripts[name]; !ignoresScripts && script != "" && script != "husky" && script != "husky install" {
				return nil, false
			}
		}
	}
	for _, file := range tree.named(".npmrc", "pnpm-workspace.yaml") {
		if text := tree.text(file); strings.Contains(text, "inject") || strings.Contains(text, "file:") {
			return nil, false
		}
	}
	files := tree.named("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock",
		"bun.lock*", "bunfig.toml", ".npmrc", ".yarnrc*", ".nvmrc", ".node-version", "*.patch", "*.tgz")
	for file := range tree.paths() {
		if strings.Contains("/"+file, "/.yarn/") {
			files = append(files, file)
		}
	}
	return files, true
}

// copiesUnlisted reports whether a manifest takes a package from a path that is not one of the tree's tarballs.
// Some package managers copy a directory instead of linking it, with or without "file:" before its path.
func copiesUnlisted(file, manifest string) bool {
	var fields struct{ Dependencies, DevDependencies, OptionalDependencies, Resolutions, Overrides, Pnpm json.RawMessage }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(manifest, bom)), &fields)
	sections := slices.Concat(fields.Dependencies, fields.DevDependencies, fields.OptionalDependencies,
		fields.Resolutions, fields.Overrides, fields.Pnpm)
	for _, match := range localSource().FindAllSubmatch(sections, -1) {
		target := string(match[1]) + string(match[2])
		outside := path.IsAbs(target) || strings.HasPrefix(target, "~") || !filepath.IsLocal(path.Join(path.Dir(file), target))
		if outside || !oneOf(path.Ext(target), ".tgz .patch") {
			return true
		}
	}
	return false
}

var localSource = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`:\s*"(?:file:([^"]*)|((?:\.\.?|~)?/[^"]*|\.\.?|[^":]*\.(?:tar|tar\.gz|tgz)))"`)
})

// selfContained are common packages whose install scripts only fetch or verify their own binary.
const selfContained = "esbuild fsevents sharp core-js core-js-pure protobufjs unrs-resolver workerd @swc/core @parcel/watcher " +
	"@tailwindcss/oxide @biomejs/biome better-sqlite3 sqlite3 bcrypt puppeteer cypress"

// IsInstalledManifest reports whether a path is the package.json of an installed package.
func IsInstalledManifest(file string) bool {
	if path.Base(file) != "package.json" {
		return false
	}
	parent := path.Dir(path.Dir(file))
	if strings.HasPrefix(path.Base(parent), "@") {
		parent = path.Dir(parent)
	}
	return path.Base(parent) == "node_modules"
}

// MayReadProject reports whether an installed package has an install script,
// through which it may have generated code from the project's files.
func MayReadProject(manifestText string) bool {
	manifest := readManifest(manifestText)
	scripts := manifest.Scripts["preinstall"] + manifest.Scripts["install"] + manifest.Scripts["postinstall"]
	return scripts != "" && !oneOf(manifest.Name, selfContained)
}

// pythonInputs are known only if no package of the tree is built, since a build backend may read anything.
func pythonInputs(tree Tree, skipsProject bool) ([]string, bool) {
	for _, file := range tree.named("uv.lock", "poetry.lock") {
		for line := range strings.Lines(tree.text(file)) {
			own := skipsProject && strings.Contains(line, `editable = "."`)
			local := strings.Contains(line, "editable = ") || strings.Contains(line, "directory = ") || strings.Contains(line, `type = "directory"`)
			if local && !own {
				return nil, false
			}
		}
	}
	locks := tree.named("uv.lock", "poetry.lock")
	return append(locks, tree.named("pyproject.toml", "uv.toml", "poetry.toml", ".python-version", "*.whl", "*.tar.gz")...), len(locks) > 0
}

func requirementInputs(tree Tree, named string) ([]string, bool) {
	files := tree.named(path.Base(named))
	for _, file := range files {
		for line := range strings.Lines(tree.text(file)) {
			line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
			option := strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--hash")
			if option || strings.HasPrefix(line, ".") || strings.Contains(line, "/") {
				return nil, false
			}
		}
	}
	return files, len(files) > 0
}

// ThirdPartyCrates lists the crates that come from a registry or a git commit.
// Cargo names what it builds from them by a hash of all its inputs.
func ThirdPartyCrates(tree Tree) (crates []string) {
	var lock struct {
		Package []struct{ Name, Source string }
	}
	vendored := strings.Contains(tree.text(".cargo/config.toml")+tree.text(".cargo/config"), "replace-with")
	if vendored || toml.Unmarshal([]byte(tree.text("Cargo.lock")), &lock) != nil {
		return nil
	}
	var local []string
	for _, crate := range lock.Package {
		if name := strings.ReplaceAll(crate.Name, "-", "_"); crate.Source == "" {
			local = append(local, name)
		} else {
			crates = append(crates, name)
		}
	}
	return slices.DeleteFunc(crates, func(name string) bool { return slices.Contains(local, name) })
}

// wordsOf returns a call's words without their quotes. What the shell would expand is left out.
func wordsOf(call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = literalText(word.Parts)
	}
	return words
}

func literalText(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += literalText(part.Parts)
		}
	}
	return text
}
