package agent

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var statusInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:error|status|code)[\\": ]*([45]\d\d)\b|\(([45]\d\d)\)`)
})

// failure sorts an API error by its HTTP status, or by its words if the CLI gave none.
func failure(status int, message string) Failure {
	if match := statusInText().FindStringSubmatch(message); status == 0 && match != nil {
		status, _ = strconv.Atoi(match[1] + match[2])
	}
	lower := strings.ToLower(message)
	kind := Server
	switch {
	case strings.Contains(lower, "usage limit"), strings.Contains(lower, "hit your") && strings.Contains(lower, "limit"):
		kind = UsageLimit
	case status == http.StatusTooManyRequests, status == 0 && (strings.Contains(lower, "rate limit") || strings.Contains(lower, "too many requests")):
		kind = RateLimit
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		kind = Login
	case status == http.StatusRequestTimeout, strings.Contains(lower, "timed out"):
		kind = Timeout
	case status >= 400 && status < 500:
		kind = BadRequest
	}
	return Failure{kind, oneLine(message)}
}
