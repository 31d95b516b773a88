package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// agentVariables lead to a program that signs or logs in for the user.
var agentVariables = []string{
	"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS", "SUDO_ASKPASS", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS",
	"DOCKER_HOST", "KRB5CCNAME", "TMUX",
}

// LooksSecret reports whether a variable's name is that of a credential.
func LooksSecret(name string) bool {
	name = strings.TrimRight(strings.ToUpper(name), "0123456789")
	return hasAnySuffix(name, "TOKEN", "SECRET", "PASSPHRASE", "_PASS", "SSHPASS") ||
		slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool {
			return slices.Contains([]string{"TOKEN", "SECRET", "KEY", "APIKEY", "CREDENTIALS", "PASSWD", "PAT"}, word) ||
				strings.HasSuffix(word, "PASSWORD")
		})
}

// MayNameSecret goes further than LooksSecret, whose mistakes raise false alarms at the gate. Withholding a variable costs less.
func MayNameSecret(name string) bool {
	upper := strings.ToUpper(name)
	return LooksSecret(name) || strings.Contains(upper, "WEBHOOK") || strings.HasPrefix(upper, "OP_SESSION_") || upper == "BW_SESSION" ||
		hasAnySuffix(upper, "KEY", "_KEYS", "SECRETS", "CREDENTIAL", "CREDS", "_PWD", "_PW", "_AUTH", "_AUTH_CONFIG", "_JWT") ||
		strings.HasSuffix(upper, "_CUSTOM_HEADERS") || strings.HasPrefix(upper, "OTEL_") && strings.HasSuffix(upper, "_HEADERS") ||
		strings.HasPrefix(upper, "BUNDLE_") && hasAnySuffix(upper, "__COM", "__ORG", "__NET", "__IO", "__DEV")
}

// loginWords has, in lower case, a part of each match of loginInValue other than an address.
var loginWords = []string{"password=", "pwd=", "key=", "token=", "authorization:", "key-----"}

// mayHoldLogin spares most commands the compiling of loginInValue.
func mayHoldLogin(value string) bool {
	lower := strings.ToLower(value)
	return strings.Contains(value, "://") && strings.Contains(value, "@") ||
		slices.ContainsFunc(loginWords, func(word string) bool { return strings.Contains(lower, word) })
}

// LoginPatterns is mayHoldLogin as shell patterns.
func LoginPatterns() []string {
	patterns := []string{"*://*@*"}
	for _, word := range loginWords {
		pattern := "*"
		for _, c := range word {
			if unicode.IsLetter(c) {
				pattern += "[" + string(c) + string(unicode.ToUpper(c)) + "]"
			} else {
				pattern += string(c)
			}
		}
		patterns = append(patterns, pattern+"*")
	}
	return patterns
}

// loginInValue finds an address with a password or a token before its host, a connection string, a header and a key.
var loginInValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)://(?:[^/@\s:]*:[^/@\s]*|[^/@\s]{16,})@|` +
		`(?:^|[\s;?&])(?:password|pwd|accountkey|sharedaccesskey|token)=|authorization: |PRIVATE KEY-----`)
})

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// Withholds reports whether a confined command goes without a variable.
func (c Confinement) Withholds(name, value string) bool {
	// Git refuses to start without a GIT_CONFIG_KEY_n, and nothing reaches the network without its proxy.
	if slices.Contains(c.Keep, name) || strings.HasPrefix(name, "SLUICE_") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") ||
		strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
		return false
	}
	return MayNameSecret(name) || slices.Contains(agentVariables, name) || mayHoldLogin(value) && loginInValue().MatchString(value)
}

// Environ returns env without the variables that it withholds.
func (c Confinement) Environ(env []string) (kept []string) {
	for _, entry := range env {
		switch name, value, _ := strings.Cut(entry, "="); {
		case !c.Withholds(name, value):
			kept = append(kept, entry)
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			kept = append(kept, name+"=") // git refuses to start without it
		}
	}
	return kept
}
