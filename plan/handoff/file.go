package handoff

import (
	"io"
	"io/fs"
	"os"
	"syscall"

	"sluice/fault"
	"sluice/plain"
)

// ReadFile reads a handoff that an agent left. A link is refused, so that an
// outbox can't be made to stand for another file.
func ReadFile(name string) (string, error) {
	if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return "", fault.Refuse("the handoff %s is a link. Write it as a regular file.", plain.Line(name))
	}
	data, err := plain.ReadFile(name, MaxSize, syscall.O_NOFOLLOW)
	if err != nil {
		return "", fault.Refuse("the handoff %s %w. Write it as a short regular file.", plain.Line(name), err)
	}
	return decode(data)
}

// Read reads a handoff from a stream, and stops at the limit.
func Read(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", fault.Refuse("the handoff is past the limit of %s. Shorten it.", plain.Size(MaxSize))
	}
	return decode(data)
}

// decode comes before the text travels as JSON or has secrets masked: both take it for UTF-8.
func decode(data []byte) (string, error) {
	text, badLine := plain.Decode(data)
	if badLine > 0 {
		return "", fault.Refuse("line %d of the handoff is not UTF-8 text. Save it as UTF-8.", badLine)
	}
	return text, nil
}
