package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Confinement is a second layer round one command, which keeps it from acting as the user elsewhere.
// It adds no limit on writes. Its rules are made as the command starts, since they hold inodes.
type Confinement struct {
	// Keep names the variables that the plan gives. They stay, and so do the files and sockets that they name.
	Keep []string `json:"keep,omitempty"`
	// Sockets stay reachable, or all those under a directory: Sluice's own, and the worktree's.
	Sockets []string `json:"sockets,omitempty"`
	// Writable is Policy.Write. Nothing in it is hidden, as files made beside it would be unreadable too.
	Writable []string `json:"writable,omitempty"`
	// Files are hidden besides the usual credentials.
	Files []string `json:"files,omitempty"`
}

// credentials are the files that let a program act as the user on another machine.
// Codex saves every variable in its snapshots, and has read them by the time that a command is confined.
const credentials = `~/.ssh ~/.gnupg $GNUPGHOME ~/.netrc $NETRC ~/.git-credentials $XDG_CONFIG_HOME/git/credentials
	$XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli $GLAB_CONFIG_DIR $XDG_CONFIG_HOME/tea
	~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE ~/.azure $AZURE_CONFIG_DIR
	$XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.boto ~/.s3cfg ~/.oci $XDG_CONFIG_HOME/rclone
	$XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud ~/.fly/config.yml $XDG_CONFIG_HOME/netlify $XDG_DATA_HOME/com.vercel.cli
	$XDG_CONFIG_HOME/.wrangler/config ~/.wrangler/config ~/.pulumi/credentials.json ~/.terraform.d/credentials.tfrc.json ~/.vault-token
	~/.kube $KUBECONFIG /var/run/secrets ~/.docker/config.json $DOCKER_CONFIG/config.json $XDG_CONFIG_HOME/containers/auth.json
	$XDG_RUNTIME_DIR/containers/auth.json $REGISTRY_AUTH_FILE $HELM_REGISTRY_CONFIG
	~/.pgpass ~/.my.cnf ~/.pypirc ~/.password-store $XDG_DATA_HOME/keyrings ~/.mylogin.cnf ~/.pg_service.conf $PGPASSFILE
	~/.gsutil ~/.databrickscfg ~/.snowsql ~/.snowflake ~/.cloudflared ~/.railway/config.json ~/.supabase/access-token ~/.netlify/config.json
	~/.talos ~/.minikube/profiles $XDG_CONFIG_HOME/argocd $XDG_CONFIG_HOME/helm/registry $XDG_CONFIG_HOME/scw $XDG_CONFIG_HOME/linode-cli
	$XDG_CONFIG_HOME/configstore/firebase-tools.json $XDG_CONFIG_HOME/stripe $XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/sops
	~/.codex/shell_snapshots $CODEX_HOME/shell_snapshots`

// Hidden lists the credentials on this machine that a confined command can't read.
func (c Confinement) Hidden(env []string) (hidden []string) {
	given, home := c.given(env), environment(env).home()
	hide := func(path string) {
		if !filepath.IsAbs(path) || !exists(path) {
			return
		}
		// A variable that names the home or a device, to say "no file", must not hide those.
		path = resolve(path)
		if !withinAny(path, slices.Concat(c.Writable, given, hidden, devices)) && !holdsAny(path, c.Writable) &&
			!within(resolve(home), path) {
			hidden = append(hidden, path)
		}
	}
	var places []string
	onlyHome := environment{"HOME=" + home}
	for entry := range strings.FieldsSeq(credentials) {
		if rest, ok := strings.CutPrefix(entry, "~/"); ok && home != "" {
			places = append(places, filepath.Join(home, rest))
			continue
		}
		// Some tools, such as gcloud, use ~/.config whatever XDG_CONFIG_HOME says.
		places = append(places, environment(env).locate(entry), onlyHome.locate(entry))
	}
	for _, path := range slices.Compact(places) {
		if !exists(path) {
			continue
		}
		hide(path)
		// A manager of dotfiles links each file to another place.
		links, _ := os.ReadDir(path)
		for _, link := range links {
			if link.Type()&os.ModeSymlink != 0 {
				hide(filepath.Join(path, link.Name()))
			}
		}
	}
	for _, path := range slices.Concat(filepath.SplitList(environment(env).get("KUBECONFIG")), c.Files) {
		hide(path)
	}
	for _, r := range registries {
		for _, file := range c.hiddenSettings(r, env) {
			hidden = append(hidden, resolve(file))
		}
	}
	return hidden
}

// given lists the paths in the variables that the plan gives.
func (c Confinement) given(env environment) (paths []string) {
	for _, name := range c.Keep {
		for _, path := range filepath.SplitList(strings.TrimPrefix(env.get(name), "unix://")) {
			if filepath.IsAbs(path) && !within(env.home(), filepath.Clean(path)) {
				paths = append(paths, resolve(path))
			}
		}
	}
	return paths
}

// Enter confines the calling goroutine, for the exec that must follow, and returns the environment for that program.
// Support says how much of the confinement this kernel enforces; the variables always go.
func (c Confinement) Enter(env []string) ([]string, error) {
	runtime.LockOSThread()
	given := c.given(env)
	c.Sockets = slices.Concat(c.Sockets, given)
	hidden := c.Hidden(env)
	env, err := c.withPublicSettings(env)
	if err != nil {
		return nil, err
	}
	return c.Environ(env), c.restrictThread(hidden, given)
}
