package forge

import (
	"errors"
	"fmt"
	"time"

	"sluice/fault"
)

// Cause is why a call failed.
type Cause int

// The causes. CauseOf gives 0 for an error that is not the forge's.
const (
	MissingClient Cause = iota + 1
	LoggedOut
	RateLimited
	NotFound
	Offline     // no answer came, or the server failed; a later try may work
	Rejected    // the forge understood and declined
	Unsupported // the remote is not recognised
)

// Error is a failed call. Its message names the cause and the next step, and its fault.Kind is Refused.
type Error struct {
	Cause      Cause
	RetryAfter time.Duration // how long a rate limit lasts
	message    string
}

func (e *Error) Error() string { return e.message }

// CauseOf returns the cause of a failed call.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Cause
	}
	return 0
}

// RetryAfter returns how long the forge asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}

func fail(cause Cause, format string, args ...any) error {
	return fault.As(fault.Refused, &Error{Cause: cause, message: fmt.Sprintf(format, args...)})
}
