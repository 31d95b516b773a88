package upstream_test

import (
	"testing"
	"time"

	"sluice/supervisor/store"
	"sluice/supervisor/upstream"
	"sluice/testkit/gitrepo"
	"sluice/testkit/storetest"
)

func TestMain(m *testing.M) { gitrepo.Main(m) }

func TestTheBaseIsFetchedAtTheStartAndAtEachTick(t *testing.T) {
	t.Parallel()
	r, st := gitrepo.New(t, "put a a"), storetest.New(t, "api").Serve()
	r.Sh("git clone -q . ../origin; git remote add origin ../origin; git fetch -q; git branch -q -u origin/main")
	const commit = "git -C ../origin -c user.name=Mate -c user.email=mate@example.test commit -q --allow-empty -m More"
	u, ticks := &upstream.Upstreams{Store: st.Store, Repo: r.Repo}, make(chan time.Time)
	await := func(behind int, offline bool) {
		t.Helper()
		gitrepo.Equal(t, "waiting", st.Wait(t.Context(), func(tx *store.Tx) bool {
			all := u.All(tx)
			return len(all) == 1 && all[0].Behind == behind && (all[0].Problem != "") == offline
		}), nil)
	}
	r.Sh(commit)
	st.Do(func(tx *store.Tx) { _ = tx.Background("", "fetching", func() { u.Run(ticks) }) })
	await(1, false)

	r.Sh("mv ../origin ../away")
	ticks <- time.Now()
	await(1, true)

	r.Sh("mv ../away ../origin; " + commit)
	ticks <- time.Now()
	await(2, false)
}
