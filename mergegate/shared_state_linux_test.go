package mergegate_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sluice/mergegate"
	"sluice/plan"
	. "sluice/testkit/gitrepo"
)

// With ROW_AT, the test binary is a database's client: it stores its argument, if it has one, and prints what is stored.
// With LISTEN_ONCE, it opens that port and closes it at once. With MANY_SERVERS, it uses many ports that the system
// chooses and closes them, and then keeps as many open until its input ends.
func init() {
	if _, ok := os.LookupEnv("MANY_SERVERS"); ok {
		var open []net.Listener
		for i := range 1600 {
			server, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				os.Exit(1)
			} else if i >= 800 {
				open = append(open, server)
			} else if client, err := net.Dial("tcp", server.Addr().String()); err == nil {
				server.Close()
				client.Close()
			}
		}
		_ = os.WriteFile(os.Args[1], nil, 0o600)
		_, _ = io.Copy(io.Discard, os.Stdin)
		runtime.KeepAlive(open)
		os.Exit(0)
	}
	if port, ok := os.LookupEnv("LISTEN_ONCE"); ok {
		if server, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			server.Close()
		}
		os.Exit(0)
	}
	if at, ok := os.LookupEnv("ROW_AT"); ok {
		network, address, _ := strings.Cut(at, " ")
		server, err := net.Dial(network, address)
		if err != nil {
			os.Exit(1)
		}
		fmt.Fprintln(server, strings.Join(os.Args[1:], ""))
		_, _ = io.Copy(os.Stdout, server)
		os.Exit(0)
	}
}

// database serves one row until the test ends, and returns its client's command.
func database(t *testing.T, network, address string) (command string, at net.Addr) {
	server := Must(net.Listen(network, address))(t)
	t.Cleanup(func() { server.Close() })
	go func() {
		var row string
		for client, err := server.Accept(); err == nil; client, err = server.Accept() {
			_, _ = fmt.Fscanln(client, &row)
			fmt.Fprint(client, row)
			client.Close()
		}
	}()
	return fmt.Sprintf("ROW_AT='%s %s' '%s'", network, server.Addr(), Must(os.Executable())(t)), server.Addr()
}

// storesAndReads is a check in which the bad tree stores its data first, and reads it back after the good tree has stored its own.
func storesAndReads(store, read string) string {
	return store + `; touch $TOP/stored-$N; await stored-good; [ "$(` + read + `)" = good ]`
}

func TestNoCheckPassesOnTheDataOfAnother(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(t *testing.T, y poolFixture) (check, reason string){
		"a database on a port": func(t *testing.T, _ poolFixture) (string, string) {
			client, at := database(t, "tcp", "127.0.0.1:0")
			return storesAndReads(client+" $N", client), fmt.Sprint("the server on port ", at.(*net.TCPAddr).Port)
		},
		"a database on a socket": func(t *testing.T, y poolFixture) (string, string) {
			client, at := database(t, "unix", y.socketDir()+"/db")
			return storesAndReads(client+" $N", client), "the server on socket " + at.String()
		},
		"a file in /tmp": func(_ *testing.T, y poolFixture) (string, string) {
			file := y.withSharedDirs() + "/db"
			return storesAndReads("echo $N >"+file, "cat "+file), "the file " + file
		},
	} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t)
			check, reason := place(t, y)
			y.checks(check)
			y.needsWatching()
			bad := y.begin("bad", mergegate.Awaited)
			y.awaitFile("stored-bad")
			good := y.begin("good", mergegate.Awaited)
			y.ends(mergegate.Fail, bad)
			y.ends(mergegate.Pass, good)
			y.expect(good.verdict, mergegate.StepChecks, mergegate.Pass, "check0 ran again alone: it used "+reason)
			Equal(t, "remembered", fmt.Sprint(y.pool().Exclusive), "[{check0 it uses "+reason+"}]")
		})
	}
}

func TestNoCheckPassesOnTheDataOfAnotherInAWebService(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"HTTPS_PROXY", "SEARCH_INDEX_URL", "NO_PROXY"} {
		t.Run(variable, func(t *testing.T) {
			client, at := database(t, "tcp", "127.0.0.1:0")
			y := newPoolFixture(t, storesAndReads(client+" $N", client))
			y.needsWatching()
			y.sub.Env = append(y.sub.Env, variable+"=http://"+at.String())
			bad := y.begin("bad", mergegate.Awaited)
			y.awaitFile("stored-bad")
			y.ends(mergegate.Pass, y.begin("good", mergegate.Awaited))
			y.ends(mergegate.Fail, bad)
			Equal(t, "remembered", len(y.pool().Exclusive), 1)
		})
	}
}

func TestACheckThatDownloadedOnceIsNotRemembered(t *testing.T) {
	client, at := database(t, "tcp", "127.0.0.1:0")
	y := newPoolFixture(t, `[ -e $TOP/fetched-$N ] || `+client+`; touch $TOP/fetched-$N; await fetched-one fetched-two`)
	y.needsWatching()
	y.sub.Env = append(y.sub.Env, "HTTPS_PROXY=http://"+at.String())
	one, two := y.begin("one", mergegate.Awaited), y.begin("two", mergegate.Awaited)
	y.ends(mergegate.Pass, one, two)
	y.expect(two.verdict, mergegate.StepChecks, mergegate.Pass, "ran again alone")
	Equal(t, "remembered", len(y.pool().Exclusive), 0)
}

func TestACheckThatFillsADatabaseRunsAgainForTheOneThatReadsIt(t *testing.T) {
	client, _ := database(t, "tcp", "127.0.0.1:0")
	y := newPoolFixture(t, client+" $N", `[ "$(`+client+`)" = good ]`)
	y.ends(mergegate.Fail, y.begin("bad", mergegate.Awaited))
	y.ends(mergegate.Pass, y.begin("good", mergegate.Awaited))
	y.ends(mergegate.Fail, y.begin("bad", mergegate.Awaited))
}

func TestNoCheckPassesOnWhatAnotherSetupStoredDuringAnEarlierStep(t *testing.T) {
	client, _ := database(t, "tcp", "127.0.0.1:0")
	y := newPoolFixture(t, `[ "$(`+client+`)" = good ] || [ $(cat mine/a) = base ]`)
	y.sub.Setup = client + " $(cat mine/a)"
	y.sub.Contracts = []plan.Contract{{Name: "api", Check: `N=$(cat mine/a); touch $TOP/in-$N; while [ $N = bad -a ! -e $TOP/go ]; do sleep 0.02; done`}}
	bad := y.begin("bad", mergegate.Awaited)
	y.awaitFile("in-bad")
	y.checks()
	<-y.begin("good", mergegate.Awaited).done
	y.top("touch go")
	y.ends(mergegate.Fail, bad)
}

func TestManyServersOnPortsThatTheSystemChoseStaySideBySide(t *testing.T) {
	y := newPoolFixture(t, `echo $N >>$TOP/ran; await go-$N | MANY_SERVERS=1 '`+Must(os.Executable())(t)+`' $TOP/up-$N`)
	one := y.begin("one", mergegate.Awaited)
	y.awaitFile("up-one")
	two := y.begin("two", mergegate.Awaited)
	y.awaitFile("up-two")
	y.top("touch go-one")
	y.until("the first to end or to wait", func() bool { return one.showed(mergegate.Pass, "") || one.showed(mergegate.Waiting, "alone") })
	y.top("touch go-two")
	y.ends(mergegate.Pass, one, two)
	Equal(t, "runs", y.top("xargs <ran"), "one two")
}

func TestWhatRunsDoNotShareLeavesThemSideBySide(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"exclusive = false", "a package manager's proxy", "a log", "a server that isn't there"} {
		t.Run(name, func(t *testing.T) {
			client, at := database(t, "tcp", "127.0.0.1:0")
			switch name {
			case "a log":
				file := filepath.Join("/tmp", fmt.Sprint("runs", os.Getpid()))
				t.Cleanup(func() { _ = os.Remove(file) })
				client = "echo $N >> " + file
			case "a package manager's proxy":
				client = fmt.Sprintf("ln -s '%s' cargo; ROW_AT='tcp %s' ./cargo; rm cargo", Must(os.Executable())(t), at)
			case "a server that isn't there":
				client = strings.Replace(client, at.String(), "127.0.0.1:"+freePort(t, 11000+os.Getpid()%900), 1)
			}
			y := newPoolFixture(t, client+`; echo $N >>$TOP/ran; touch $TOP/$N; await one two`)
			switch name {
			case "exclusive = false":
				y.sub.Checks[0].Exclusive = new(false)
			case "a package manager's proxy":
				y.sub.Env = append(y.sub.Env, "HTTPS_PROXY=http://"+at.String())
			}
			y.ends(mergegate.Pass, y.begin("one", mergegate.Awaited), y.begin("two", mergegate.Awaited))
			Equal(t, "runs", y.top("sort ran | xargs"), "one two")
			Equal(t, "remembered", len(y.pool().Exclusive), 0)
		})
	}
}

func TestAServerIsSeenHoweverBrieflyItListens(t *testing.T) {
	port := freePort(t, 16100+os.Getpid()%1500)
	y := newPoolFixture(t, "LISTEN_ONCE="+port+" '"+Must(os.Executable())(t)+"'")
	y.ends(mergegate.Pass, y.begin("one", mergegate.Awaited))
	Equal(t, "remembered", fmt.Sprint(y.pool().Exclusive), "[{check0 it listens on the fixed port "+port+"}]")
}
