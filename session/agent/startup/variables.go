package startup

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// lead is a variable that leads a shell to our scripts.
type lead struct{ name, value string }

func (p Plan) path(name string) string { return filepath.Join(p.dir, name) }

func (p Plan) leads() (leads []lead) {
	if p.guards(zshRoles...) || len(p.Hidden) > 0 {
		leads = append(leads, lead{"ZDOTDIR", p.dir})
	}
	if p.guards(profile, bashenv) || len(p.Hidden) > 0 {
		leads = append(leads, lead{"BASH_ENV", inDoubleQuotes(p.path(bashEnvScript))}) // bash expands its value
	}
	return leads
}

func inDoubleQuotes(text string) string {
	return strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`", `"`, `\"`).Replace(text)
}

// Variables returns, as NAME=value, what leads a command's shells to our scripts. The first of them is shell, with a script from Rewrite.
func (p Plan) Variables(shell string, getenv func(string) string) (variables []string) {
	if name := filepath.Base(shell); len(p.Hidden) > 0 && (name == "bash" || name == "zsh") {
		variables = append(variables, rewrittenVariable+"=1")
	}
	for _, lead := range p.leads() {
		if theirs := getenv(lead.name); theirs != lead.value {
			variables = append(variables, usersValue+lead.name+"="+theirs, lead.name+"="+lead.value)
		}
	}
	return variables
}

// after returns the script that takes the secrets away from a shell that has read start-up files, and now has env.
// A variable that the shell had before, such as a test's TOKEN=fake, gets that value again.
//
// language is "sh" or "fish". process is the shell's if it is starting, since it reads some files before ours.
// exported is what "export -p" printed before the files that our script read. environ leaves out what is withheld.
func (p Plan) after(language, process, exported string, env []string, environ func([]string) []string) string {
	word, set, unset := quote, "export @NAME=@VALUE\n", unsetLine
	if language == "fish" {
		word, set, unset = quoteForFish, "set -gx @NAME @VALUE\n", "set -eg @NAME\n"
	}
	initial, unknown := os.ReadFile(filepath.Join("/proc", process, "environ"))
	var script strings.Builder
	kept := environ(env)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !isName(name) || slices.Contains(kept, entry) && (value != "" || !slices.Contains(p.Emptied, name)) {
			continue
		}
		line, before, had := set, "", false
		if unknown != nil {
			before, had = exportedWord(exported, name)
		} else if _, before, had = strings.Cut("\x00"+string(initial), "\x00"+name+"="); had {
			before, _, _ = strings.Cut(before, "\x00")
			before = word(before)
		}
		if !had && !strings.HasPrefix(name, "GIT_CONFIG_VALUE_") { // git refuses to start without that
			line = unset
		}
		script.WriteString(strings.NewReplacer("@NAME", name, "@VALUE", before).Replace(line))
	}
	return script.String()
}

// exportedWord finds a variable's value in the output of "export -p", as that quotes it.
func exportedWord(exported, name string) (word string, found bool) {
	if !strings.Contains(exported, " "+name+"=") {
		return "", false
	}
	at := regexp.MustCompile(`(?m)^(export|declare|typeset)( -\w+)* ` + name + "=").FindStringIndex(exported)
	if at == nil {
		return "", false
	}
	return exported[at[1]:wordEnd(exported, at[1], nil)], true
}
