package mockforge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/forge"
	"sluice/testkit/realcli"
	"sluice/testkit/rig"
)

// Client is the program that speaks to this kind of forge.
func (f *Forge) Client() string {
	return map[forge.Kind]string{forge.GitHub: "gh", forge.GitLab: "glab"}[f.Kind]
}

// LogIn writes the client's login into home, and returns the variables that lead the client and git to the mock.
func (f *Forge) LogIn(home string) (env []string) {
	f.tb.Helper()
	files := map[string]string{
		"gh/config.yml": "version: \"1\"\n",
		"gh/hosts.yml":  fmt.Sprintf("%q:\n  user: user\n  oauth_token: %s\n", f.Host, Token),
	}
	if f.Kind == forge.GitLab {
		files = map[string]string{"glab-cli/config.yml": fmt.Sprintf("hosts:\n  %q:\n    user: user\n    token: %s\n", f.Host, Token)}
	}
	for name, content := range files {
		path := filepath.Join(home, ".config", name)
		f.must("", os.MkdirAll(filepath.Dir(path), 0o700))
		f.must("", os.WriteFile(path, []byte(content), 0o600))
	}
	return []string{"HTTPS_PROXY=" + f.proxy, "SSL_CERT_FILE=" + f.certificateFile(), "GIT_SSL_CAINFO=" + f.certificateFile()}
}

// Connect gives a rig the real client, logged in, and makes the forge its origin, with main pushed and tracked.
// Call it before the first sluice command. It skips the test unless the real clients are installed.
func (f *Forge) Connect(r *rig.Rig) {
	f.tb.Helper()
	r.Link(realcli.ForgeClient(f.tb, f.Client()))
	f.ConnectGit(r)
}

// ConnectGit is Connect without the client, which any test may use.
func (f *Forge) ConnectGit(r *rig.Rig) {
	f.tb.Helper()
	for _, variable := range f.LogIn(r.Home) {
		name, value, _ := strings.Cut(variable, "=")
		r.Setenv(name, value)
	}
	r.Git("config", "--global", "http.proxy", f.proxy)
	r.Git("config", "--global", "http.sslCAInfo", f.certificateFile())
	r.Git("remote", "add", "origin", f.URL(f.Path))
	r.Git("push", "-q", "-u", "origin", "main")
}

// ConnectFork is Connect for a contributor: origin is the fork and takes the pushes, and main tracks upstream.
func (f *Forge) ConnectFork(r *rig.Rig) {
	f.tb.Helper()
	f.Connect(r)
	r.Git("remote", "rename", "origin", "upstream")
	r.Git("remote", "add", "origin", f.URL(f.ForkPath))
	r.Git("config", "remote.pushDefault", "origin")
	r.Git("push", "-q", "origin", "main")
}
