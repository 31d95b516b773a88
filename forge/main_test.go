package forge_test

import (
	"os"
	"path/filepath"
	"testing"

	"sluice/forge"
	"sluice/session/holder"
	. "sluice/testkit/gitrepo"
	"sluice/testkit/mockforge"
	"sluice/testkit/realcli"
)

func TestMain(m *testing.M) {
	holder.Main()
	Main(m)
}

// user is a clone whose origin is a mock forge.
type user struct {
	*Repo
	t    *testing.T
	mock *mockforge.Forge
	bin  string
	env  []string
	real bool // the client is real; otherwise requests go straight to the mock
}

func newUser(t *testing.T, mock *mockforge.Forge, realClient bool) *user {
	t.Helper()
	u := &user{Repo: New(t, "put cart.go one two three"), t: t, mock: mock, bin: t.TempDir(), real: realClient}
	client := "/bin/false"
	if realClient {
		client = realcli.ForgeClient(t, mock.Client())
	}
	Equal(t, "installing the client", os.Symlink(client, filepath.Join(u.bin, mock.Client())), nil)
	u.env = append(mock.LogIn(u.Top), "HOME="+u.Top, "PATH="+u.bin, "GIT_CONFIG_NOSYSTEM=1")
	u.Sh("git remote add origin " + mock.URL(mock.Path))
	mock.Git("fetch", "-q", u.Root, "main:main")
	return u
}

func (u *user) open() forge.Forge {
	u.t.Helper()
	f := Must(forge.Open(u.t.Context(), forge.Options{Repo: u.Repo.Repo, Env: u.env, Base: "main"}))(u.t)
	if !u.real {
		f = forge.WithoutClient(f, u.mock, mockforge.Token)
	}
	return f
}

// fetch brings in a branch's commits.
func (u *user) fetch(branch string) {
	u.t.Helper()
	u.mock.Git("push", "-q", u.Root, branch+":"+branch)
}

func fails(t *testing.T, err error, cause forge.Cause, words string) {
	t.Helper()
	Refused(t, err, words)
	Equal(t, "the cause of "+words, forge.CauseOf(err), cause)
}
