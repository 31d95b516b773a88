package depcache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sluice/mergegate/ecosystem"
)

// inputs is all that an install can have read. The key is empty if that is not known.
type inputs struct {
	ecosystem.NodeInstall
	key string
}

// settingPrefixes begin the names of the variables that steer Node, its package and version
// managers, a compiler, or a package that fetches its own binary.
var settingPrefixes = strings.Fields(`NODE NPM_CONFIG_ PNPM_ YARN_ BUN_ COREPACK_ HUSKY ASDF_NODEJS MISE_NODE VOLTA_ HOME XDG_CONFIG_HOME
	XDG_CACHE_HOME CC CXX CFLAGS LDFLAGS ESBUILD_ SHARP_ PUPPETEER_ CYPRESS_ SWC_ BIOME_`)

// userSettings are files in the home directory that choose a package manager's settings or Node's version.
var userSettings = strings.Fields(`.npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml .tool-versions
	.config/mise/config.toml .nodenv/version .volta/tools/user/platform.json`)

func (r *setupRun) inputsOf(step ecosystem.SetupStep, files project) (in inputs) {
	tree := ecosystem.Tree{IDs: make(map[string]string, len(files)), Read: func(file string) string {
		var text strings.Builder
		readInto(&text, filepath.Join(r.Dir, file))
		return text.String()
	}}
	var present []string
	for file := range files {
		if path.Base(file) != modules {
			tree.IDs[file] = file
			continue
		}
		// An install may build on the packages that it finds, and anyone may have changed those.
		if !slices.Contains(r.installed, file) && (path.Dir(file) == "." || slices.ContainsFunc(ecosystem.NodeLockFiles, func(lock string) bool {
			return exists(filepath.Join(r.Dir, path.Dir(file), lock))
		})) {
			return in
		}
		present = append(present, file)
	}
	slices.Sort(present)
	var known bool
	if in.NodeInstall, known = ecosystem.NodeInstallInputs(tree, step.NoScripts); !known {
		return in
	}
	machine, known := r.machine(in.Variables)
	if !known {
		return in
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q\n", r.cwd, step.Command, present, machine)
	for _, file := range in.Files {
		// An install makes a workspace's program executable, which a copy of node_modules would not.
		executable := unix.Access(filepath.Join(r.Dir, file), unix.X_OK) == nil
		fmt.Fprintf(hash, "%q %s %t\n", file, digestOf(filepath.Join(r.Dir, file)), executable)
	}
	in.key = fmt.Sprintf("%.16x", hash.Sum(nil))
	return in
}

// Toolchain returns a digest of the programs, settings and variables outside a worktree that steer an install of Node packages.
func Toolchain(env []string) string {
	facts, _ := (&setupRun{Setup: Setup{Dir: os.DevNull, Env: env}}).machine(nil)
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", facts)))
}

// machine describes the inputs outside the worktree. They are not known if one of them leads back into it.
func (r *setupRun) machine(variables []string) (facts []string, known bool) {
	env, known := map[string]string{}, true
	for _, pair := range r.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	facts = []string{runtime.GOOS, runtime.GOARCH}
	settings := []string{env["npm_config_userconfig"], env["NPM_CONFIG_USERCONFIG"], env["NPM_CONFIG_GLOBALCONFIG"]}
	for _, name := range userSettings {
		settings = append(settings, filepath.Join(env["HOME"], name))
	}
	for _, program := range []string{"node", "npm", "pnpm", "yarn", "bun"} {
		file := r.findProgram(program, env["PATH"])
		known = known && !strings.HasPrefix(file, r.Dir+"/")
		if info, err := os.Stat(file); err == nil {
			facts = append(facts, fmt.Sprint(file, info.Size(), info.ModTime().UnixNano()))
			// Beside a program are its version, and the settings for all users.
			settings = append(settings, filepath.Join(file, "../../package.json"), filepath.Join(file, "../../etc/npmrc"))
		}
	}
	var texts strings.Builder
	for _, file := range settings {
		readInto(&texts, file)
		facts = append(facts, digestOf(file))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		steers := slices.ContainsFunc(settingPrefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) })
		if name == "NODE_PATH" || !steers && !slices.Contains(variables, name) && !strings.Contains(texts.String(), "${"+name) {
			continue
		}
		known = known && !strings.Contains(env[name], r.Dir) && !strings.Contains(env[name], "./")
		facts = append(facts, name+"="+env[name])
	}
	return facts, known
}

// findProgram returns the real file that a shell would run, or "".
func (r *setupRun) findProgram(name, searchPath string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(r.Dir, r.cwd, dir)
		}
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			continue
		}
		if target, err := filepath.EvalSymlinks(file); err == nil && !strings.HasPrefix(file, r.Dir+"/") {
			return target
		}
		return file
	}
	return ""
}

// readInto reports whether there was a file to read. Opening a pipe would block.
func readInto(to io.Writer, file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	from, err := os.Open(file)
	if err != nil {
		return false
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err == nil
}

func digestOf(file string) string {
	hash := sha256.New()
	if !readInto(hash, file) {
		return "none"
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
