package wrapper_test

import (
	"slices"
	"strings"
	"testing"

	"sluice/session/agent/wrapper"
)

// words splits a line at its spaces. A "·" stands for a space inside a word.
func words(line string) []string {
	split := strings.Fields(line)
	for i, word := range split {
		split[i] = strings.ReplaceAll(word, "·", " ")
	}
	return split
}

func expect(t *testing.T, inner func([]string) []string, cases map[string]string) {
	t.Helper()
	for line, want := range cases {
		if got := inner(words(line)); !slices.Equal(got, words(want)) {
			t.Errorf("%s runs %q, want %q", line, got, words(want))
		}
	}
}

func TestAUtilityRunsWhatFollowsItsOptions(t *testing.T) {
	cases := map[string]string{
		"nohup make test":                       "make test",
		"/usr/bin/env -i -u HOME A=b make CC=x": "make CC=x",
		"env -- make":                           "make",
		"env ./a=b c":                           "./a=b c",
		"nice -n 5 make":                        "make",
		"nice -n5 make":                         "make",
		"nice --adjustment 5 make":              "make",
		"nice --adjustment=5 make":              "make",
		"xargs -rn 1 rm -f":                     "rm -f",
		"xargs -In rm n":                        "rm n",
		"timeout -s KILL 5 git push":            "git push",
		"flock -w 3 /run/lock git push":         "git push",
		"command -p git push":                   "git push",
		"nohup timeout 5 make":                  "timeout 5 make",
	}
	expect(t, wrapper.OfUtility, cases)
	expect(t, wrapper.Inner, cases)
}

func TestARunnerRunsWhatFollowsItsSubcommand(t *testing.T) {
	cases := map[string]string{
		"uv run --group dev pytest -x":         "pytest -x",
		"uv --directory api run pytest":        "pytest",
		"uv tool run --from a twine upload":    "twine upload",
		"uvx twine==6.0 upload":                "twine upload",
		"npx -y -p a wrangler@3 deploy":        "wrangler deploy",
		"npm -w web exec -- vitest":            "vitest",
		"npm x vitest":                         "vitest",
		"pnpm -F web dlx vercel":               "vercel",
		"pnpm vercel deploy":                   "vercel deploy",
		"yarn workspace web vercel deploy":     "yarn vercel deploy",
		"bundle exec rake":                     "rake",
		"cross-env A=b jest":                   "jest",
		"python3.12 -W error -m pytest -m one": "pytest -m one",
		"doppler run -c prod -- make -- x":     "make -- x",
	}
	expect(t, wrapper.Inner, cases)
	for line := range cases {
		cases[line] = ""
	}
	expect(t, wrapper.OfUtility, cases)
}

func TestAScriptComesBackAsACallOfAShell(t *testing.T) {
	expect(t, wrapper.Inner, map[string]string{
		"npx -c git·push":             "sh -c git·push",
		"pnpm -c exec git·push --all": "sh -c git·push·--all",
		"flock lock -c git·push":      "sh -c git·push",
		"env -S git·push":             "sh -c git·push",
		"watch -n 1 git·push":         "sh -c git·push",
		"watch git push":              "git push",
		"nohup my·program -c":         "my·program -c",
	})
}

func TestSomeCommandsRunNoOther(t *testing.T) {
	for _, line := range []string{
		"make test", "env", "env A=b", "nice -n", "timeout 5", "flock lock", "command -v git", "command -V git",
		"uv sync", "uv run", "uv tool", "uv tool install ruff", "npm publish", "npx", "pnpm rm left-pad", "yarn install",
		"python script.py -m pytest", "python -m", "dotenv list", "mise exec --",
	} {
		expect(t, wrapper.Inner, map[string]string{line: ""})
	}
}

func TestOnlyAVersionIsTakenOffAName(t *testing.T) {
	for name, want := range map[string]string{
		"wrangler": "wrangler", "wrangler@3": "wrangler", "twine==6.0": "twine",
		"@scope/tool": "@scope/tool", "@scope/tool@latest": "@scope/tool", "node_modules/@scope/tool": "node_modules/@scope/tool",
	} {
		if got := wrapper.WithoutVersion(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

// Callers unwrap in a loop, and go on using the words that they passed.
func FuzzUnwrappingEndsAndLeavesItsInput(f *testing.F) {
	for _, seed := range []string{"env - x", "yarn workspace", "yarn workspace a", "timeout 1 nice uv run npx a@1", "watch a·b", "xargs -é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		given := words(line)
		for command, steps := given, 0; len(command) > 0; steps++ {
			if command = wrapper.Inner(command); steps > len(given) {
				t.Fatalf("%q is never unwrapped", line)
			}
		}
		if !slices.Equal(given, words(line)) {
			t.Errorf("%q became %q", line, given)
		}
	})
}
