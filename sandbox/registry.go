package sandbox

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"sluice/plain"
)

// registrySettings are files in which a package manager's settings may come with a login that can publish.
// One is hidden only if it holds a login.
type registrySettings struct {
	files string
	// starts are the programs that fail to start when the file is hidden, and installs those that then miss their registry.
	starts, installs string
	inCache          bool // it lies in a directory that is writable as a cache
}

var registries = []registrySettings{
	{files: npmrcFiles, starts: "yarn", installs: "bun"}, // npm and pnpm get a copy without the logins
	{files: "$XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/pnpm/auth.ini", installs: "pnpm"},
	{files: "~/.yarnrc", starts: "yarn"},
	{files: "~/.yarnrc.yml", starts: "yarn yarn-berry"},
	{files: "~/.bunfig.toml $XDG_CONFIG_HOME/.bunfig.toml", installs: "bun"},
	{files: "$CARGO_HOME/credentials.toml $CARGO_HOME/credentials $XDG_CONFIG_HOME/dart/pub-credentials.json"},
	{files: "$XDG_CONFIG_HOME/pip/pip.conf ~/.pip/pip.conf", installs: "pip pip3"},
	{files: "$XDG_CONFIG_HOME/uv/uv.toml", starts: "uv uvx"},
	{files: "$XDG_CONFIG_HOME/pypoetry/auth.toml", starts: "poetry"},
	{files: "~/.gem/credentials $XDG_DATA_HOME/gem/credentials", starts: "gem", inCache: true},
	{files: "~/.bundle/config", starts: "bundle"},
	{files: "~/.m2/settings.xml", starts: "mvn mvnw"},
	{files: "$GRADLE_USER_HOME/gradle.properties", starts: "gradle gradlew", inCache: true},
	{files: "~/.sbt/.credentials ~/.ivy2/.credentials", starts: "sbt", inCache: true},
	{files: "~/.nuget/NuGet/NuGet.Config", starts: "dotnet"},
	{files: "~/.composer/auth.json $XDG_CONFIG_HOME/composer/auth.json", starts: "composer"},
	{files: "~/.hex/hex.config", starts: "mix", inCache: true},
}

// npmrcFiles are in the order in which npm looks for its user's settings.
const npmrcFiles = "$npm_config_userconfig $NPM_CONFIG_USERCONFIG ~/.npmrc"

// savedLogin matches a login that is written out. One that names a variable goes when the variable does.
var savedLogin = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[ \t]*(?:[^#;\s].*?)?(?:` +
		`(?:_auth|authIdent|token|password|passphrase|secret|[\w.]key)(?:"\s+value)?["']?[ \t]*[=:>][ \t]*["']?[^\s"'$<]|` +
		`://[^/@\s:$]*:[^/@\s$]+@|BUNDLE_\w+__\w+: *["']?[^\s"':/]+:[^/]|\{api_key,|"(?:github|gitlab)-oauth"|"bearer"|PRIVATE KEY-----)`)
})

// HoldsLogin reports whether a package manager's settings have a login written in them.
func HoldsLogin(settings string) bool {
	return savedLogin().MatchString(sampleLogins.Replace(settings))
}

// sampleLogins are in the comments of the settings that Maven ships, which people copy to their home.
var sampleLogins = strings.NewReplacer(">proxypass<", "><", ">repopwd<", "><", ">/path/to/private/key<", "><",
	">optional; leave empty if not used.<", "><")

func readSettings(path string) string {
	data, _ := plain.ReadFile(path, 1<<20, 0)
	text, _ := plain.Decode(data)
	return text
}

// hiddenSettings lists the files of one package manager that a confined command can't read.
func (c Confinement) hiddenSettings(r registrySettings, env environment) (hidden []string) {
	for entry := range strings.FieldsSeq(r.files) {
		path := env.locate(entry)
		if path == "" || !exists(path) {
			continue
		}
		path = resolve(path)
		given := slices.Contains(c.Writable, path) || withinAny(path, c.given(env))
		if !given && (r.inCache || !withinAny(path, c.Writable)) && HoldsLogin(readSettings(path)) {
			hidden = append(hidden, path)
		}
	}
	return hidden
}

// MissesSettings reports whether a confined program can't do its work, because its settings are hidden for a login in them.
func (c Confinement) MissesSettings(env []string, program string, installing bool) bool {
	return Probe().Hiding && slices.ContainsFunc(registries, func(r registrySettings) bool {
		needs := slices.Contains(strings.Fields(r.starts), program) || installing && slices.Contains(strings.Fields(r.installs), program)
		return needs && len(c.hiddenSettings(r, env)) > 0
	})
}

// withPublicNpmrc points npm at a copy of its hidden settings that has no logins.
// Without its registries' addresses it would look for private packages in the public one.
func withPublicNpmrc(env environment, hidden []string) (environment, error) {
	var npmrc string
	for _, entry := range slices.Backward(strings.Fields(npmrcFiles)) {
		if path := env.locate(entry); path != "" {
			npmrc = resolve(path)
		}
	}
	if !Probe().Hiding || !slices.Contains(hidden, npmrc) {
		return env, nil
	}
	var public []byte
	for line := range strings.Lines(readSettings(npmrc)) {
		if before, address, ok := strings.Cut(line, "://"); ok && strings.Contains(before, "registry") {
			authority, _, _ := strings.Cut(address, "/") // a path may have an @ too
			line = before + "://" + address[strings.LastIndex(authority, "@")+1:]
		}
		if !HoldsLogin(line) && !strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.HasPrefix(strings.TrimSpace(line), ";") {
			public = append(public, line...)
		}
	}
	tempDir := env.tempDir()
	path := filepath.Join(tempDir, fmt.Sprintf("sluice-npmrc-%.8x", sha256.Sum256(append([]byte(npmrc), public...))))
	if err := renameio.WriteFile(path, public, 0o600, renameio.WithTempDir(tempDir)); err != nil {
		return nil, fmt.Errorf("can't copy npm's settings without their logins: %w", err)
	}
	return env.set("npm_config_userconfig", path).set("NPM_CONFIG_USERCONFIG", path), nil
}
